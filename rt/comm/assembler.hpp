// Turning packets back into messages. Fragments may come in any order, and on several threads at once.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "rt/comm/message.hpp"

namespace corbel::rt::comm {

class assembler {
 public:
  using handler = void (*)(const message& whole);

  assembler(int locales, handler handle) noexcept : locales_(static_cast<std::uint32_t>(locales)), handle_(handle) {}

  // Calls the handler if the packet completes a message. Throws a failure if no locale can have sent it.
  void add(std::string_view packet);

 private:
  struct unfinished {
    std::string bytes;  // stays empty if there is no memory for all of it
    std::uint64_t total = 0;
    std::uint64_t missing = 0;
  };

  void add_fragment(const message_header& header, const fragment_header& place, std::string_view bytes);

  std::uint32_t locales_;
  handler handle_;

  std::mutex mutex_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, unfinished> unfinished_;  // by sender and its number for it
};

}  // namespace corbel::rt::comm
