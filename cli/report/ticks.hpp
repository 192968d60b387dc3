// Sampled time, and the few questions about a sample that every part of the analysis asks.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "rt/profile/profile.hpp"

namespace corbel::cli::report {

using rt::profile::none;
using rt::profile::profile;
using rt::profile::row;
using rt::profile::sample;
using rt::profile::state;
using rt::profile::statement;
using rt::profile::statement_kind;

// No sum overflows: the reader bounds that of all samples.
using ticks = std::uint64_t;

class ticks_by_state {
 public:
  ticks& operator[](state doing) { return each_.at(static_cast<std::size_t>(doing)); }
  ticks operator[](state doing) const { return each_.at(static_cast<std::size_t>(doing)); }
  [[nodiscard]] ticks waiting() const { return (*this)[state::communication] + (*this)[state::synchronisation]; }
  [[nodiscard]] ticks busy() const { return (*this)[state::computing] + (*this)[state::allocating] + waiting(); }
  [[nodiscard]] ticks all() const { return busy() + (*this)[state::idle]; }

 private:
  std::array<ticks, rt::profile::state_names.size()> each_{};
};

inline constexpr std::array all_states{state::computing, state::communication, state::synchronisation,
                                       state::allocating, state::idle};

struct place {
  std::string file = {};
  std::uint32_t line = 0;
  auto operator<=>(const place&) const = default;
};

inline place place_of(const statement& each) { return {each.file, each.line}; }
inline std::string_view name_of(state doing) { return rt::profile::state_names.at(static_cast<std::size_t>(doing)); }
inline std::string_view name_of(statement_kind kind) {
  return rt::profile::statement_kind_names.at(static_cast<std::size_t>(kind));
}

inline bool is_waiting(const sample& each) {
  return each.doing == state::communication || each.doing == state::synchronisation;
}
inline ticks busy_ticks(const sample& each) { return each.doing == state::idle ? 0 : each.ticks; }

inline bool is_transfer(statement_kind kind) {
  return kind == statement_kind::get || kind == statement_kind::put || kind == statement_kind::atomic ||
         kind == statement_kind::upload || kind == statement_kind::download;
}

// Null for a sample outside all statements.
inline const statement* innermost_statement(const profile& taken, const sample& each) {
  return each.nest == none ? nullptr : &taken.statements[taken.nests[each.nest].statement];
}

// The variables that a sample in `nest` is exclusive to: those of the innermost statement that writes any.
inline const std::vector<row>& written_in(const profile& taken, row nest) {
  static const std::vector<row> nothing;
  for (; nest != none; nest = taken.nests[nest].outer) {
    const statement& each = taken.statements[taken.nests[nest].statement];
    if (!each.writes.empty()) return each.writes;
  }
  return nothing;
}

inline double share_of(ticks part, ticks whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

template <class Count>
double seconds_of(const profile& taken, Count count) {
  return static_cast<double>(count) * static_cast<double>(taken.tick_ns) / 1e9;
}

// `key` must tell any two rows apart, so that the order is the same everywhere.
template <class Row, class Key>
void sort_by(std::vector<Row>& rows, Key key) {
  std::sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) { return key(a) < key(b); });
}

// As a key, it puts the most first.
constexpr ticks most(ticks count) { return ~count; }

}  // namespace corbel::cli::report
