// Undoing what a library does to the process's environment as it starts.
#pragma once

#include <map>
#include <string>

namespace corbel::rt {

// At its end, variables that were added since it was made are removed, and the others are as they were.
class saved_environment {
 public:
  saved_environment();
  saved_environment(const saved_environment&) = delete;
  saved_environment& operator=(const saved_environment&) = delete;
  ~saved_environment();

 private:
  std::map<std::string, std::string> variables_;
};

}  // namespace corbel::rt
