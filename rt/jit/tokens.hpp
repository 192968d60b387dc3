// Cutting C++ text into tokens, as far as is needed to find names and brackets in it.
#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::rt::jit {

// Views into the text.
using token_list = std::span<const std::string_view>;
using name_set = std::set<std::string, std::less<>>;

// Without spaces and comments. A literal is one token, also if it is cut short.
std::vector<std::string_view> tokens_of(std::string_view text);

// An identifier or a keyword.
bool is_name(std::string_view token) noexcept;
name_set names_in(std::string_view text);

// The position of the bracket that closes the one at `open`, or the size if none does.
std::size_t closing(token_list tokens, std::size_t open) noexcept;

// The parts between the commas that are in no bracket. With `in_types`, < and > are brackets too.
std::vector<token_list> split_at_commas(token_list tokens, bool in_types);

// From the start of the first to the end of the last.
std::string_view text_of(token_list tokens) noexcept;

}  // namespace corbel::rt::jit
