// The program's source files, as far as they can be found where the job runs.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace corbel::rt::leakcheck {

// Reads each file once.
class sources {
 public:
  enum class indentation : bool { dropped, kept };

  // Relative names start at `directory`.
  explicit sources(std::string directory, indentation leading = indentation::dropped)
      : directory_(std::move(directory)), leading_(leading) {}

  // Without spaces at its end, and cut if it is long. Empty if there is no such file or line.
  std::string line(const std::string& file, std::uint32_t number);

  // Whether `line` gives this text for any line of the file.
  bool has_line(const std::string& file, const std::string& text);

 private:
  const std::vector<std::string>& lines_of(const std::string& file);

  std::string directory_;
  indentation leading_;
  std::unordered_map<std::string, std::vector<std::string>> files_;
};

}  // namespace corbel::rt::leakcheck
