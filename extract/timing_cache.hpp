#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>

namespace satura {

// As in "AMD EPYC 9B45".
std::string processor_name();

// The file for this processor and this `release` of the kernels: in $SATURA_CACHE_DIR, or else in "satura" under
// $XDG_CACHE_HOME or ~/.cache. Empty if none of the three is known.
std::filesystem::path timing_cache_path(std::string_view release);

// Seconds by key, kept in a file that several processes may share. Nothing here fails: what cannot be read is timed
// again, and what cannot be written is kept in memory.
class TimingCache {
 public:
  // With an empty path there is no file.
  explicit TimingCache(std::filesystem::path path) : path_(std::move(path)) {}
  TimingCache(const TimingCache&) = delete;
  TimingCache& operator=(const TimingCache&) = delete;
  ~TimingCache() { save(); }

  std::optional<double> find(uint64_t key);
  // The first time given for a key stands.
  void add(uint64_t key, double seconds);
  // Merges the new times into the file, which is replaced at one stroke.
  void save();

 private:
  using Times = std::unordered_map<uint64_t, double>;
  static Times read(const std::filesystem::path& path);
  Times& known();

  std::filesystem::path path_;
  std::optional<Times> known_;  // read when first needed
  Times unsaved_;
};

}  // namespace satura
