// A text as the words that the translator reads, and a position among them.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "rt/gpu/source/refusal.hpp"

namespace corbel::rt::gpu::opencl {

struct word {
  std::string_view text;
  text_place where;
};
using word_list = std::span<const word>;

// Views into a `portable_text`. Each operator is one word, and is spelled with signs. Attributes that change no result
// are left out. Refuses the others, directives, and the keywords of all that is not translated.
std::vector<word> words_of(std::string_view text, text_place start);

// Whether a word is among those that `list` has between single spaces.
bool is_among(std::string_view text, std::string_view list) noexcept;

class cursor {
 public:
  cursor() = default;
  cursor(word_list words, text_place start) noexcept : rest_(words), where_(start) {}

  [[nodiscard]] bool at_end() const noexcept { return rest_.empty(); }
  // Empty beyond the end.
  [[nodiscard]] std::string_view peek(std::size_t ahead = 0) const noexcept {
    return ahead < rest_.size() ? rest_[ahead].text : std::string_view();
  }
  [[nodiscard]] text_place where() const noexcept { return at_end() ? where_ : rest_.front().where; }

  std::string_view take();
  bool take_if(std::string_view text);
  void expect(std::string_view text);
  std::string_view take_name();
  // The words before the first of `ends` that is in no bracket.
  word_list take_until(std::string_view ends);

  [[noreturn]] void refuse(std::string_view what, std::string_view remedy) const { refuse_text(where_, what, remedy); }
  [[noreturn]] void refuse_next(std::string_view wanted) const;

 private:
  word_list rest_;
  text_place where_;  // of the last word taken
};

constexpr std::string_view see_the_subset = "docs/gpu-kernels.md says what a kernel may contain on an OpenCL device.";

}  // namespace corbel::rt::gpu::opencl
