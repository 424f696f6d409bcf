#include "frontends/formats/input_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "engine/ir/error.hpp"
#include "engine/ir/limits.hpp"

namespace satura {
namespace {

Error read_failure() { return Error("cannot read the file: " + std::generic_category().message(errno)); }

Error too_large() { return Error(fmt::format("the file is larger than the limit of {} bytes", limits::kFileBytes)); }

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) : file_(std::fopen(path.c_str(), "rbe"), &std::fclose) {
  if (!file_) throw errno == ENOENT ? Error("no such file") : read_failure();
  struct stat status {};
  if (fstat(fileno(file_.get()), &status) != 0) throw read_failure();
  if (S_ISDIR(status.st_mode)) throw Error("this is a folder, not a file");
  if (S_ISREG(status.st_mode)) size_ = status.st_size;

  constexpr std::string_view kPointer = "version https://git-lfs.github.com/spec/";
  std::string start(kPointer.size(), '\0');
  start.resize(read(start.data(), start.size()));
  if (start == kPointer) throw Error("this is a Git LFS pointer, not the file that it stands for; run `git lfs pull`");
  ahead_ = std::move(start);
}

void InputFile::require_size_limit() const {
  if (size_ > limits::kFileBytes) throw too_large();
}

size_t InputFile::read(void* buffer, size_t count) {
  if (count == 0) return 0;
  char* const bytes = static_cast<char*>(buffer);
  size_t done = ahead_.copy(bytes, count);
  ahead_.erase(0, done);
  done += std::fread(bytes + done, 1, count - done, file_.get());
  if (std::ferror(file_.get()) != 0) throw read_failure();
  return done;
}

void InputFile::seek(uint64_t offset) {
  ahead_.clear();
  if (fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) != 0) throw read_failure();
}

std::string InputFile::read_all() {
  constexpr size_t kPipeBlock = size_t{1} << 16;
  require_size_limit();
  std::string bytes;
  for (size_t block = size_ ? *size_ + 1 : kPipeBlock;; block = kPipeBlock) {
    const size_t start = bytes.size();
    if (start + block > limits::kFileBytes + 1) throw too_large();
    bytes.resize(start + block);
    const size_t count = read(bytes.data() + start, block);
    bytes.resize(start + count);
    if (count < block) return bytes;
  }
}

}  // namespace satura
