// Damage to an input, whether it is text or binary.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace corbel::fuzz {

class mutations {
 public:
  static constexpr std::size_t most_bytes = std::size_t{512} << 10U;

  explicit mutations(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return limit == 0 ? 0 : random_() % limit; }

  // One change, which may take pieces from `other`.
  void apply(std::string& input, std::string_view other);

 private:
  struct piece {
    std::size_t at;
    std::size_t size;
  };

  piece some_words(std::string_view text);
  piece some_group(std::string_view text);
  std::size_t some_count(std::size_t bytes_each);
  void change_field(std::string& input);
  void change_number(std::string& input);
  void repeat(std::string& input, piece part);
  void nest(std::string& input);

  std::mt19937_64 random_;
};

}  // namespace corbel::fuzz
