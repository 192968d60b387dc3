// Running a tool to its end and keeping what it printed. No shell is involved.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::cli::lint {

struct tool_output {
  int status = 0;  // 128 + the signal, if one killed it
  std::string out;
  std::string err;
};

// `input` is a file on standard input, which the tool may also open as /dev/stdin. An empty `folder` is the current
// one. Throws if the tool cannot be started, or has not ended within `limit`. From any thread.
tool_output run_tool(std::vector<std::string> words, std::chrono::seconds limit, std::string_view input = {},
                     const std::string& folder = {});

}  // namespace corbel::cli::lint
