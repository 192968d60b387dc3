// What the tests of the command share.
#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "rt/base/file.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/process.hpp"

namespace corbel::test {

using texts = std::vector<std::string>;

constexpr const char* scripted_locale = CORBEL_TEST_BIN "/scripted_locale";

inline texts split(const std::string& text, char separator = '\n') {
  texts parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

inline command corbel_with(const std::string& words) {
  command typed{split(words, ' ')};
  typed.argv.insert(typed.argv.begin(), CORBEL_COMMAND);
  return typed;
}

// A job of scripted_locale.cpp.
inline command scripted(int locales, const std::string& steps) {
  command job{{CORBEL_COMMAND, "run", "-n", std::to_string(locales), scripted_locale}};
  for (const std::string& step : split(steps, ' ')) job.argv.push_back(step);
  return job;
}

inline command with_paths(command plain) {
  plain.env = {{"corbel", CORBEL_COMMAND}, {"scripted", scripted_locale}};
  return plain;
}

// Scripts can name "$corbel" and "$scripted".
inline command shell(const std::string& script) { return with_paths({{"bash", "-c", script}}); }
inline command job_of_shells(int locales, const std::string& script) {
  return with_paths({{CORBEL_COMMAND, "run", "-n", std::to_string(locales), "bash", "-c", script}});
}

inline texts read_lines(child& from, std::size_t count) {
  texts lines(count);
  for (std::string& line : lines) line = from.read_line();
  return lines;
}

// The letter that ps shows; Z also for a process that is gone.
inline char state_of(const std::string& pid) {
  const std::string stat = rt::read_file("/proc/" + pid + "/stat").value_or(") Z");
  return stat.at(stat.rfind(')') + 2);
}

inline bool has_ended(const std::string& pid) { return state_of(pid) == 'Z'; }

inline void PrintTo(const outcome& result, std::ostream* to) {
  *to << "status " << result.status << ", errors \"" << result.err << '"';
}

// The status, and all of standard error.
MATCHER_P2(ends_with, status, errors, "") { return arg.status == status && testing::Value(arg.err, errors); }

}  // namespace corbel::test
