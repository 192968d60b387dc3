// Starts page_owner.cpp and talks to it.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "tests/support/process.hpp"

namespace corbel::test {

class page_owner : public child {
 public:
  // `shell` is a command, such as an export, that runs in the process first.
  page_owner(const std::string& directory, const std::string& job, int locale = 0, int locales = 1,
             const std::string& shell = ":")
      : child({{"sh", "-c", shell + R"( && exec "$0" "$@")", std::string(CORBEL_TEST_BIN) + "/page_owner", job,
                std::to_string(locale), std::to_string(locales)},
               {{"CORBEL_RUN_DIR", directory}}}) {
    if (read_line() != "ready") throw std::runtime_error("page_owner did not start");
  }

  std::string ask(const std::string& line) {
    write(line + "\n");
    return read_line();
  }

  void tell(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
      if (const std::string answer = ask(line); answer != "ok") throw std::runtime_error(answer);
    }
  }
};

}  // namespace corbel::test
