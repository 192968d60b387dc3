// What the aggregator's tests share.
#pragma once

#include <gtest/gtest.h>

#include <corbel/aggregator.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "tests/comm/remote_block.hpp"

namespace corbel::test {

constexpr std::size_t least_memory = 4096;

// A block on each locale.
template <class T>
std::deque<remote_block<T>> block_on_each(std::size_t count) {
  std::deque<remote_block<T>> blocks;
  for (int locale = 0; locale < num_locales(); ++locale) blocks.emplace_back(locale, count);
  return blocks;
}

template <class T>
std::vector<T> contents(global_ptr<T> first, std::size_t count) {
  std::vector<T> values(count);
  first.get(values);
  return values;
}

template <class Action>
error error_of(Action action) {
  try {
    action();
  } catch (const error& caught) {
    return caught;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {CORBEL_OK, "", 0};
}

// With a handler before them, accesses go in a batch even to memory that is mapped.
inline void hold_in_batch(aggregator& updates, int locale) {
  updates.on(locale, [] {});
}

}  // namespace corbel::test
