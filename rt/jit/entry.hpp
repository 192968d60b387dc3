// A file of the cache: a shared library, followed by what it was made from. The loader ignores that tail.
//
//   library | key | NUL | for each header: digest, space, path, NUL | footer
//
// The whole key is compared, so a digest that collides costs a compile and never gives another kernel's code.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::rt::jit {

// Sixteen hexadecimal digits.
std::string digest_of(std::string_view bytes);

struct header_version {
  std::string path;
  std::string digest;
};

std::string make_entry(std::string library, std::string_view key, const std::vector<header_version>& headers);

// Whether it is whole, has this key, and was made from the headers as they are now.
bool is_current_entry(std::string_view entry, std::string_view key);

// The files after the colon of a rule for make, as a compiler writes it for -MD.
std::vector<std::string> prerequisites_of(std::string_view rule);

}  // namespace corbel::rt::jit
