// Turns the nodes of the locales' trees into the rows of one profile. Equal rows are made once, and only on demand.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "rt/profile/part.hpp"
#include "rt/profile/profile.hpp"

namespace corbel::rt::profile {

// It follows no number without checking it. What cannot be found gives `none`.
class joiner {
 public:
  // `parts` is by locale, and outlives it.
  joiner(std::span<const std::optional<locale_part>> parts, profile& into) : parts_(parts), into_(into) {}

  row stack_of(int locale, task::trail::node_id id);
  row nest_of(int locale, task::trail::node_id id);
  row statement_of(int locale, task::trail::node_id id);
  row variable_of(int locale, std::uint64_t site);
  [[nodiscard]] const part_site& site_of(int locale, std::uint64_t site) const;

  row add(statement wanted);
  row add(nest_node wanted);

 private:
  struct node_name {
    std::uint64_t locale;
    task::trail::node_id id;
    [[nodiscard]] std::uint64_t key() const noexcept { return locale << 32U | id; }
  };
  struct joined {
    row at = none;
    bool is_spawn = false;
  };
  using joined_nodes = std::unordered_map<std::uint64_t, joined>;

  [[nodiscard]] const part_node* find(node_name name) const noexcept;
  // `step(outer, locale, node)` gives what a node is, from what the one outside it is.
  template <class Step>
  joined follow(node_name name, joined_nodes& known, Step step);
  joined add_call(joined outer, const locale_part& part, std::uint64_t place);

  std::span<const std::optional<locale_part>> parts_;
  profile& into_;
  joined_nodes stacks_joined_;
  joined_nodes nests_joined_;
  std::map<std::tuple<std::string, std::uint64_t, bool, bool>, row> frames_;
  std::map<std::tuple<row, row, bool>, row> stacks_;
  std::map<std::tuple<std::string, std::string, std::uint32_t>, row> variables_;
  std::map<std::tuple<statement_kind, std::string, std::uint32_t, std::vector<row>, std::vector<row>>, row> statements_;
  std::map<std::pair<row, row>, row> nests_;
};

}  // namespace corbel::rt::profile
