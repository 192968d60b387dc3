// Functions, places, variables and times in few words. Nothing here is yet made printable.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "cli/report/ticks.hpp"

namespace corbel::cli::report {

// A demangled name without its result, parameters and template arguments: "std::vector::push_back".
std::string short_function_name(std::string_view demangled);

// Whether a short name is that of a lambda's body.
bool is_lambda(std::string_view short_name);

// "1.25 s", "340 ms".
std::string seconds_text(double seconds);

// "12.5%".
std::string percent_text(double share);

class names {
 public:
  explicit names(const profile& taken);

  // "heat.cpp:41". The folder is left out unless two files of the profile need it.
  [[nodiscard]] std::string of(const place& where) const;

  // Its name, with its place if another has the same; or "(array at heat.cpp:18)".
  [[nodiscard]] std::string of(const rt::profile::variable& each) const;

 private:
  std::map<std::string_view, std::string_view> only_path_;  // by base name; empty if there are several
  std::map<std::string_view, int> uses_of_name_;
};

}  // namespace corbel::cli::report
