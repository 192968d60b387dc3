// Waiting, for a bounded time, until a condition holds.
#pragma once

#include <chrono>
#include <thread>

namespace corbel::test {

// For a state of another process, which sends no word of it.
template <class Condition>
bool eventually(Condition holds) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace corbel::test
