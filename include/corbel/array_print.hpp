// Printing an array, a ref or a slice with `<<`, laid out as by NumPy's `print`.
#pragma once

#include <algorithm>
#include <corbel/array.hpp>
#include <cstddef>
#include <memory>
#include <ostream>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

namespace corbel {
inline namespace v1 {
namespace detail {

// The texts of the elements that are shown, in row-major order.
template <std::size_t R>
class printout {
 public:
  template <class Ref>
  printout(const Ref& items, const std::ostream& format)
      : all_(detail::describe(items.domain(unknown()), CORBEL_ALL_LOCALES)) {
    if (all_.count == 0) return;
    for (std::size_t d = 0; d < R; ++d) {
      counts_[d] = (all_.bounds[d].last - 1 - all_.bounds[d].first) / all_.steps[d] + 1;
    }
    point<R> first{};
    fetch(items, format, 0, first);
    if constexpr (std::is_arithmetic_v<typename Ref::value_type>) {
      for (const std::string& text : texts_) width_ = std::max(width_, text.size());
    }
  }

  [[nodiscard]] std::string text() && {
    if (all_.count == 0) return "[]";
    lay_out(0);
    return std::move(page_);
  }

 private:
  static constexpr index_t most_in_full = 1000;
  static constexpr index_t edge = 3;
  static constexpr std::size_t line_width = 75;

  // An operator cannot know its line.
  static site unknown() noexcept { return site(corbel_site{}); }

  [[nodiscard]] bool is_abridged(std::size_t d) const noexcept {
    return all_.count > most_in_full && counts_[d] > 2 * edge;
  }

  // What is shown of dimension `d` and those after it, at the earlier indices of `at`.
  template <class Ref>
  void fetch(const Ref& items, const std::ostream& format, std::size_t d, point<R> at) {
    index_t inner = 1;
    bool is_inner_whole = true;
    for (std::size_t later = d + 1; later < R; ++later) {
      at[later] = all_.bounds[later].first;
      inner *= counts_[later];
      is_inner_whole = is_inner_whole && !is_abridged(later);
    }
    const index_t shown = is_abridged(d) ? edge : counts_[d];
    for (const range run : {range{0, shown}, is_abridged(d) ? range{counts_[d] - edge, counts_[d]} : range{}}) {
      for (index_t n = run.first; n < run.last; n += is_inner_whole ? shown : 1) {
        at[d] = all_.bounds[d].first + n * all_.steps[d];
        is_inner_whole ? add_texts(items, format, at, shown * inner) : fetch(items, format, d + 1, at);
      }
    }
  }

  template <class Ref>
  void add_texts(const Ref& items, const std::ostream& format, const point<R>& first, index_t run) {
    using T = typename Ref::value_type;
    const auto count = static_cast<std::size_t>(run);
    const auto elements = std::make_unique<T[]>(count);
    items.get(first, {elements.get(), count}, unknown());
    std::ostringstream text;
    text.imbue(format.getloc());
    text.flags(format.flags());
    text.precision(format.precision());
    for (std::size_t i = 0; i < count; ++i) {
      text.str({});
      text.width(format.width());
      if constexpr (std::is_same_v<T, signed char> || std::is_same_v<T, unsigned char>) {
        text << +elements[i];
      } else {
        text << elements[i];
      }
      texts_.push_back(text.str());
    }
  }

  void lay_out(std::size_t d) {
    page_ += '[';
    for (index_t n = 0; n < (is_abridged(d) ? 2 * edge + 1 : counts_[d]); ++n) {
      const bool is_gap = is_abridged(d) && n == edge;
      if (d + 1 == R) {
        const std::string word = is_gap ? "..." : padded(texts_[next_++]);
        const std::size_t column = page_.size() - (page_.rfind('\n') + 1);
        if (n != 0 && column + 1 + word.size() + R > line_width) page_.append(1, '\n').append(R - 1, ' ');
        page_.append(n != 0 ? 1 : 0, ' ').append(word);
        continue;
      }
      if (n != 0) page_.append(R - 1 - d, '\n').append(d + 1, ' ');
      if (is_gap) {
        page_ += "...";
      } else {
        lay_out(d + 1);
      }
    }
    page_ += ']';
  }

  [[nodiscard]] std::string padded(const std::string& text) const {
    return std::string(width_ - std::min(width_, text.size()), ' ').append(text);
  }

  corbel_index_set all_;
  point<R> counts_{};
  std::vector<std::string> texts_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
  std::string page_;
};

// Of more than 1,000 elements it shows, and fetches, the first and last three of each dimension. The stream's format,
// its width too, applies to each element.
template <array_or_ref Array>
  requires requires(std::ostream& stream, const typename Array::value_type& element) { stream << element; }
std::ostream& operator<<(std::ostream& stream, const Array& items) {
  const std::string text = printout<Array::rank>(items.ref(), stream).text();
  stream.width(0);
  return stream << text;
}

}  // namespace detail

// Refs belong to the one namespace and arrays to the other.
using detail::operator<<;

}  // namespace v1
}  // namespace corbel
