#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace satura {

// A file or a pipe, open for reading. Its errors leave the path to the caller.
class InputFile {
 public:
  // Refuses a folder and a Git LFS pointer.
  explicit InputFile(const std::filesystem::path& path);

  // Absent for a pipe.
  std::optional<uint64_t> size() const { return size_; }
  // Throws Error if the file is known to be beyond limits::kFileBytes.
  void require_size_limit() const;
  // Reads on, and returns less than `count` only at the end.
  size_t read(void* buffer, size_t count);
  // Of a file that has a size.
  void seek(uint64_t offset);
  // Refuses more than limits::kFileBytes.
  std::string read_all();

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::optional<uint64_t> size_;
  std::string ahead_;  // taken from the file to see what it is, and not yet handed out
};

}  // namespace satura
