// Marks a scope as a statement, whose time the profiler blames on the variables that it writes:
//
//   const corbel::statement mark{corbel::writes("dt"), corbel::reads(speed, "cfl")};
#pragma once

#include <corbel/abi/statement.h>

#include <array>
#include <corbel/site.hpp>
#include <source_location>
#include <string>
#include <tuple>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class Item>
corbel_site variable_of(const Item& item) noexcept {
  if constexpr (std::is_same_v<Item, site>) {
    return item.handle();
  } else if constexpr (std::is_same_v<Item, std::string>) {
    return corbel_site_at("", 0, item.c_str());
  } else if constexpr (std::is_convertible_v<const Item&, const char*>) {
    return corbel_site_at("", 0, item);
  } else {
    static_assert(
        requires { corbel_array_variable(item.handle()); },
        "corbel: a variable of a statement is an array, a ref, a slice, a name or a site. Give a scalar by its name, "
        "as in corbel::writes(\"x\").");
    return corbel_array_variable(item.handle());
  }
}

// Nothing is looked up unless a profile is being taken.
template <bool AreWritten, class... Items>
struct variables {
  std::tuple<const Items&...> items;

  [[nodiscard]] std::array<corbel_site, sizeof...(Items)> sites() const noexcept {
    return std::apply(
        [](const auto&... each) { return std::array<corbel_site, sizeof...(Items)>{detail::variable_of(each)...}; },
        items);
  }
};

}  // namespace detail

// Each item is an array, a ref, a slice, a name, or a named site. Equal names are one variable. The result refers to
// the items, so pass it straight to a statement.
template <class... Items>
detail::variables<true, Items...> writes(const Items&... items) noexcept {
  return {{items...}};
}
template <class... Items>
detail::variables<false, Items...> reads(const Items&... items) noexcept {
  return {{items...}};
}

// It lasts to the end of its scope, and takes in the tasks that are spawned meanwhile.
class statement {
 public:
  template <class... Written, class... Read>
  [[nodiscard]] statement(const detail::variables<true, Written...>& written,
                          const detail::variables<false, Read...>& read,
                          std::source_location where = std::source_location::current()) noexcept {
    if (is_profiling()) begin(written.sites(), read.sites(), where);
  }
  template <class... Written, class... Read>
  [[nodiscard]] statement(const detail::variables<true, Written...>& written,
                          const detail::variables<false, Read...>& read, site where) noexcept {
    if (is_profiling()) begin(written.sites(), read.sites(), where);
  }
  template <class... Written>
  [[nodiscard]] explicit statement(const detail::variables<true, Written...>& written,
                                   std::source_location where = std::source_location::current()) noexcept
      : statement(written, reads(), where) {}
  statement(const statement&) = delete;
  statement& operator=(const statement&) = delete;
  ~statement() {
    if (has_begun_) corbel_statement_end(&storage_);
  }

 private:
  // Relaxed: the library looks again.
  static bool is_profiling() noexcept { return __atomic_load_n(corbel_profiling(), __ATOMIC_RELAXED) != 0; }

  void begin(const auto& written, const auto& read, site where) noexcept {
    corbel_statement_begin(&storage_, written.data(), written.size(), read.data(), read.size(), where.handle());
    has_begun_ = true;
  }

  corbel_statement storage_{};
  bool has_begun_ = false;
};

}  // namespace v1
}  // namespace corbel
