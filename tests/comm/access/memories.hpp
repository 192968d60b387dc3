// The kinds of memory that an operation may aim at, each of which takes another route.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdlib>
#include <vector>

#include "tests/comm/remote_block.hpp"

namespace corbel::test {

// Calls `body(global_ptr<T>)` with zeros in the heap of this locale and of another, and outside the latter's.
template <class T, class Body>
void in_each_memory(std::size_t count, Body body) {
  for (const int locale : {0, last_locale()}) {
    SCOPED_TRACE(testing::Message() << "in the heap of locale " << locale);
    body(remote_block<T>(locale, count).ptr());
  }
  SCOPED_TRACE("outside the heap");
  const auto first = on(last_locale(), [count] { return to_global(static_cast<T*>(std::calloc(count, sizeof(T)))); });
  body(first);
  on(last_locale(), [first] { std::free(first.local()); });
}

template <class T>
std::vector<T> contents(global_ptr<T> first, std::size_t count) {
  std::vector<T> all(count);
  first.get(all);
  return all;
}

// Only a get that goes through libfabric has a handle.
inline bool is_on_another_host(int locale) {
  const remote_block<char> probe(locale);
  char got = 0;
  corbel_transfer handle = nullptr;
  EXPECT_EQ(corbel_start_get(&got, probe.ptr().handle(), sizeof got, &handle, nullptr), CORBEL_OK);
  transfer(handle).wait();
  return handle != nullptr;
}

// No locale has mapped it, which only the owner can tell. Not for the caller's own locale.
template <class T>
global_ptr<T> unmapped_on(int locale) {
  return global_ptr<T>(corbel_gptr_on(locale, 8192));
}

}  // namespace corbel::test
