// What the tests of loops on GPUs share.
#pragma once

#include <gmock/gmock.h>

#include <corbel/array.hpp>
#include <corbel/checker.hpp>
#include <corbel/gpu_loop.hpp>
#include <corbel/gpu_residence.hpp>
#include <corbel/job.hpp>
#include <string_view>
#include <vector>

namespace corbel::test {

inline bool has_gpu() { return !gpus().empty(); }

template <class T, std::size_t R>
std::vector<T> elements_of(const array<T, R>& items) {
  const box<R> all = items.domain().indices();
  point<R> first{};
  for (std::size_t d = 0; d < R; ++d) first[d] = all[d].first;
  std::vector<T> found(static_cast<std::size_t>(all.size()));
  items.get(first, found);
  return found;
}

// An array whose elements all differ.
template <std::size_t R>
array<index_t, R> numbered(const domain<R>& indices, const char* name) {
  array<index_t, R> made{indices, name};
  std::vector<index_t> values = elements_of(made);
  for (index_t next = 1; index_t & each : values) each = 3 * next++;
  const box<R> all = indices.indices();
  point<R> first{};
  for (std::size_t d = 0; d < R; ++d) first[d] = all[d].first;
  made.put(first, values);
  return made;
}

// Over all locales.
inline index_t bytes_of(const spending& spent, std::string_view op, std::string_view array_name) {
  std::uint64_t bytes = 0;
  for (const finding& line : spent.lines()) bytes += line.what == op && line.name == array_name ? line.bytes : 0;
  return static_cast<index_t>(bytes);
}

inline auto fails_with(const char* text) { return testing::ThrowsMessage<error>(testing::HasSubstr(text)); }

inline const std::vector<double> some_shares{0, 37, 100};

}  // namespace corbel::test
