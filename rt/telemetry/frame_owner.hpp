// Whose code a frame is, for leaving out of a stack what is not the program's.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "rt/telemetry/report.hpp"

namespace corbel::rt::telemetry {

inline std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Each library is given by the start of its file's name.
inline bool is_among_libraries(std::string_view module, std::initializer_list<std::string_view> libraries) {
  return std::ranges::any_of(libraries, [&](std::string_view stem) { return file_name(module).starts_with(stem); });
}

inline bool is_corbels_module(std::string_view module) {
  return is_among_libraries(module, {"libcorbel.so", "libcorbel_caf.so"});
}

inline bool is_in(const frame& call, std::initializer_list<std::string_view> libraries) {
  return is_among_libraries(call.module, libraries);
}

inline bool is_corbels_library(const frame& call) { return is_corbels_module(call.module); }

inline bool is_corbels_header(const frame& call) {
  if (!call.file.empty()) return call.file.find("include/corbel/") != std::string::npos;
  return call.function.find("corbel::v1::") < call.function.find_first_of("<(");
}

inline bool is_systems(const frame& call) {
  return is_corbels_library(call) || call.file.starts_with("/usr/include/") ||
         call.file.find("/include/c++/") != std::string::npos ||
         is_in(call, {"libc.so", "libc-2", "libstdc++.so", "libc++", "libgfortran.so", "libgomp.so", "ld-linux",
                      "linux-vdso"});
}

// Such as std::apply, through which Corbel's headers call a body.
inline bool is_call_helper(const frame& call) {
  return is_systems(call) && call.spawned_from.empty() &&
         (call.file.ends_with("/invoke.h") || call.file.ends_with("/tuple"));
}

}  // namespace corbel::rt::telemetry
