// Writing a file beside the pages, such as an inquiry's answer or a job's history.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace corbel::rt::telemetry {

// Gives `path` these pieces, end to end, for its owner alone to read. Whole or not at all: false if it could not.
bool store_side_file(const std::string& path, std::initializer_list<std::string_view> pieces);

}  // namespace corbel::rt::telemetry
