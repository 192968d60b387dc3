// Only variables that differ are written, since other threads may be reading the rest.
#include "rt/base/saved_environment.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string_view>

#include "rt/base/shortage.hpp"

namespace corbel::rt {
namespace {

std::map<std::string, std::string> environment_now() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (const char* const equals = std::strchr(*entry, '=')) {
      variables.emplace(std::string_view(*entry, equals), equals + 1);
    }
  }
  return variables;
}

}  // namespace

saved_environment::saved_environment() : variables_(environment_now()) {}

saved_environment::~saved_environment() {
  for (const auto& [name, value] : insist("there is no memory to restore the environment", environment_now)) {
    const auto before = variables_.find(name);
    if (before == variables_.end()) {
      ::unsetenv(name.c_str());
    } else if (before->second != value) {
      ::setenv(name.c_str(), before->second.c_str(), 1);
    }
  }
  for (const auto& [name, value] : variables_) {
    if (std::getenv(name.c_str()) == nullptr) ::setenv(name.c_str(), value.c_str(), 1);
  }
}

}  // namespace corbel::rt
