// A parser, as the fuzzer sees it.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::fuzz {

// `read` runs in an empty folder of its own, where the file `input_file` also holds the input. It must return for each
// seed. For other inputs it may throw Corbel's errors instead, but nothing else. It also uses what it has read, as the
// product would, since a parser promises more than to end.
struct target {
  std::string name;
  std::function<std::vector<std::string>()> seeds;
  std::function<void(std::string_view input)> read;
  std::size_t cost = 1;                      // it gets that many times fewer inputs
  std::vector<std::string> hard_cases = {};  // that a short run would seldom find, and so always tries
};

constexpr const char* input_file = "input";

std::vector<target> job_targets();
std::vector<target> file_targets();
std::vector<target> code_targets();
std::vector<target> lint_targets();
std::vector<target> agent_targets();

// Reports a broken promise.
void expect(bool holds, const char* promise);

// A file of the source tree.
std::string sample(const std::string& path);

// Makes the folders on the way.
void put_file(const std::string& path, std::string_view contents);

// Removes and returns what comes before the first separator.
std::string take_field(std::string_view& input, char separator);

// For an input that names files, so that they are all in the fuzzer's folder.
std::string without_slashes(std::string_view input);

}  // namespace corbel::fuzz
