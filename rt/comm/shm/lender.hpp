// Passing memory files between the locales of a host, over a Unix socket that has no name in the file system.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <thread>

#include "rt/base/file.hpp"

namespace corbel::rt::comm {

// Lends files to processes of the same user that know the job's key. It has a thread of its own that waits for nobody,
// so two locales that borrow from each other at the same moment cannot deadlock.
class lender {
 public:
  // `find` gives the file with that number, or -1. Throws a failure.
  lender(std::uint64_t key, std::function<int(std::uint32_t number)> find);
  lender(const lender&) = delete;
  lender& operator=(const lender&) = delete;
  ~lender() { close(); }

  [[nodiscard]] const std::string& address() const noexcept { return address_; }

  void close() noexcept;
  // For the child of a fork, which must then never destroy the object.
  void detach() noexcept { socket_.reset(); }

 private:
  void serve() noexcept;
  void answer(int client) const noexcept;

  std::uint64_t key_;
  std::function<int(std::uint32_t)> find_;
  unique_fd socket_;
  unique_fd stop_event_;
  unique_fd spare_;  // given up for a borrower when the process has no other descriptor
  std::string address_;
  std::thread thread_;
};

// One request to a lender, which may be slow, or stopped in a debugger. Nothing here waits for longer than it is told.
class loan {
 public:
  loan(std::string_view address, std::uint64_t key, std::uint32_t number) noexcept
      : address_(address), key_(key), number_(number) {}

  // The file, or none if it has not come yet. Throws a failure if the lender is gone, refuses, or has no such file.
  unique_fd collect(std::chrono::milliseconds patience);

 private:
  bool ask();

  std::string_view address_;
  std::uint64_t key_;
  std::uint32_t number_;
  unique_fd socket_;  // once it has asked
};

}  // namespace corbel::rt::comm
