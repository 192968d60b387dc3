// The directory of compiled kernels. Whoever can write to it can run code in the job, so it must be the user's alone.
// A file appears in it whole, by a rename. Each name is a digest and one of these endings:
//
//   .so           an entry
//   .failed       the source and the compiler's words, after a compile that failed
//   .lock         held by the process that compiles it, and dropped by the kernel if that dies
//   .work-XXXXXX  a directory for one compile
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rt/base/file.hpp"
#include "rt/base/options.hpp"

namespace corbel::rt::jit {

// How long a compile may take.
constexpr std::chrono::seconds compile_limit{300};

class kernel_cache {
 public:
  // Makes the directory if need be. Throws a failure if it cannot, or if another user owns it or can write to it.
  explicit kernel_cache(const jit_options& chosen);

  // For a person.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  // It leads into the directory that was checked, whatever another user renames.
  [[nodiscard]] std::string path_of(std::string_view file) const;

  // Nothing unless it is a regular file that only this user can write. It then counts as used.
  [[nodiscard]] std::optional<std::string> read(std::string_view file) const;

  // Removes what killed processes have left, and the least recently used files that exceed the size. Best effort.
  void trim() const;

  // Throws a failure that says that the cache cannot be written, and why errno says so.
  [[noreturn]] void refuse_write() const;
  [[nodiscard]] bool is_read_only() const noexcept { return is_read_only_; }

 private:
  std::string name_;
  std::string path_;
  unique_fd directory_;
  std::uint64_t most_bytes_;
  bool is_read_only_ = false;
};

// The right to compile a variant. For a kernel of the workers it only saves work: where it cannot be had, as on a file
// system without locks or from a process that has been stopped, several compile, and each renames a whole entry into
// place.
class compile_lock {
 public:
  // Waits for it. Throws job_ended if `stop` becomes readable first.
  compile_lock(const kernel_cache& cache, const std::string& digest, int stop);
  compile_lock(const compile_lock&) = delete;
  compile_lock& operator=(const compile_lock&) = delete;
  ~compile_lock();

  // Whether another had it first.
  [[nodiscard]] bool has_waited() const noexcept { return has_waited_; }

 private:
  std::string path_;
  unique_fd held_;
  bool has_waited_ = false;
};

// A new directory in the cache, which goes with all that is in it.
class work_directory {
 public:
  work_directory(const kernel_cache& cache, const std::string& digest);
  work_directory(const work_directory&) = delete;
  work_directory& operator=(const work_directory&) = delete;
  ~work_directory();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  // Returns the new file's path.
  std::string write(std::string_view file, std::string_view contents) const;
  // Makes it a file of the cache.
  void publish(std::string_view file, std::string_view contents) const;

 private:
  const kernel_cache& cache_;
  std::string path_;
};

}  // namespace corbel::rt::jit
