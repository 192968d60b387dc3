// A profile of a running job as it is asked for and as it travels, free of protobuf. agent.proto explains each field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/model.hpp"

namespace corbel::agent {

struct profile_query {
  std::string job = {};
  std::uint32_t id = 0;
  double seconds = 0;
  std::uint32_t hertz = 0;
  double wait_seconds = 0;
};

struct profile_piece {
  static constexpr std::size_t most_bytes = std::size_t{1} << 20U;

  int locale = 0;
  std::string_view data = {};
  std::string_view flaw = {};
};

struct locale_part {
  static constexpr std::size_t most_bytes = std::size_t{256} << 20U;

  std::string bytes;
  std::string flaw;
};

// What one agent sends, or all.
class part_set {
 public:
  // False if the pieces break the rules of agent.proto.
  bool add(const profile_piece& piece);
  // For a stream that broke off, whose last part may not be whole.
  void drop_last();
  // One host may have been named twice, so of two parts of a locale the better stays.
  void merge(part_set other);

  std::map<int, locale_part> by_locale;
};

struct job_parts {
  part_set parts;
  std::vector<absence> unreachable;
};

}  // namespace corbel::agent
