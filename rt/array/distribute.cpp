// Making a domain from a description of its distribution.
#include "rt/array/distribute.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "rt/array/layout.hpp"
#include "rt/array/outcome.hpp"
#include "rt/base/sized_struct.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::array {
namespace {

constexpr std::int64_t max_tiles = std::int64_t{1} << 24U;
constexpr std::int64_t max_halo = (std::int64_t{1} << 30U) - 1;

[[noreturn, gnu::cold]] void refuse_domain(std::string_view problem) {
  throw failure(CORBEL_BAD_ARGUMENT, fmt::format("a domain cannot be made: {}", problem));
}

void require_job_has(int locale, std::string_view who) {
  if (locale >= 0 && locale < process.locales) return;
  refuse_domain(fmt::format("{} locale {}, and this job's are 0 to {}", who, locale, process.locales - 1));
}

void require_only_fields_of_its_kind(const corbel_distribution& how) {
  const bool is_block = how.kind == CORBEL_BLOCK;
  const bool has_grid = is_block || how.kind == CORBEL_CYCLIC;
  const auto require = [](bool is_given, bool is_used, const char* field) {
    if (is_given && !is_used) refuse_domain(fmt::format("this kind of distribution takes no {}", field));
  };
  if (how.kind < CORBEL_LOCAL || how.kind > CORBEL_REPLICATED) refuse_domain("its kind of distribution is unknown");
  require(how.locales != nullptr, has_grid || how.kind == CORBEL_REPLICATED, "list of locales");
  require(how.grid != nullptr, has_grid, "grid");
  require(how.boundaries != nullptr, is_block, "boundaries");
  require(how.halo != nullptr, is_block, "halo");
  require(how.periodic != 0, how.halo != nullptr, "periodic edges, since it has no halo");
  require(how.tile != nullptr, how.kind == CORBEL_CYCLIC || how.kind == CORBEL_TILED, "tile");
  require(how.owner != nullptr, how.kind == CORBEL_TILED, "function from tile to locale");
}

// Empty for all of the job's.
std::vector<int> listed_locales(const corbel_distribution& how) {
  if (how.locales == nullptr) return {};
  if (how.locale_count < 1) refuse_domain("its list of locales is empty");
  if (how.locale_count > max_locales) refuse_domain("its list has more than 65,536 locales");
  std::vector<int> listed(how.locales, how.locales + how.locale_count);
  std::vector<int> sorted = listed;
  std::ranges::sort(sorted);
  for (const int end : {sorted.front(), sorted.back()}) require_job_has(end, "it lists");
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    refuse_domain(fmt::format("it lists locale {} twice", *twice));
  }
  return how.kind == CORBEL_REPLICATED ? sorted : listed;
}

// Each prime factor, the largest first, goes to the free dimension whose runs are longest.
void spread_factors(layout& made, const by_dimension<bool>& is_free, int locales) {
  std::vector<int> factors;
  for (int factor = 2; locales > 1; ++factor) {
    for (; locales % factor == 0; locales /= factor) factors.push_back(factor);
  }
  const auto run_length = [](const cut& parts) { return parts.extent / parts.cells; };
  std::ranges::reverse(factors);
  for (const int factor : factors) {
    cut* longest = nullptr;
    for (std::size_t d = 0; d < made.rank; ++d) {
      cut& parts = made.dimensions[d].parts;
      if (is_free[d] && (longest == nullptr || run_length(parts) > run_length(*longest))) longest = &parts;
    }
    if (longest != nullptr) longest->cells *= factor;
  }
}

void choose_grid(layout& made, const corbel_distribution& how) {
  const int locales = how.locales != nullptr ? how.locale_count : process.locales;
  by_dimension<bool> is_free{};
  std::int64_t fixed = 1;
  for (std::size_t d = 0; d < made.rank; ++d) {
    const int wanted = how.grid != nullptr ? how.grid[d] : 0;
    if (wanted < 0) refuse_domain("its grid has a negative size");
    is_free[d] = wanted == 0;
    made.dimensions[d].parts.cells = std::max(wanted, 1);
    fixed = std::min<std::int64_t>(fixed * std::max(wanted, 1), INT32_MAX);
  }
  const bool has_free = std::ranges::find(is_free, true) != is_free.end();
  if (fixed > locales || (has_free ? locales % fixed != 0 : how.locales != nullptr && fixed != locales)) {
    refuse_domain(fmt::format("a grid of {} parts does not fit {} locales",
                              fmt::join(std::span(how.grid, made.rank), " x "), locales));
  }
  if (has_free) spread_factors(made, is_free, locales / static_cast<int>(fixed));
}

std::vector<std::int64_t> cut_at_boundaries(layout& made, const corbel_distribution& how) {
  if (how.grid == nullptr || std::ranges::count(std::span(how.grid, made.rank), 0) != 0) {
    refuse_domain("with boundaries, its grid must say how many runs each dimension has");
  }
  std::vector<std::int64_t> starts;
  const std::int64_t* next = how.boundaries;
  for (dimension& each : made.all()) {
    if (each.parts.cells == 1) continue;
    each.parts.how = cut::form::listed;
    each.parts.tile = std::ssize(starts);
    starts.push_back(0);
    const corbel_range all = each.indices.bounds();
    for (int run = 1; run < each.parts.cells; ++run, ++next) {
      if (*next < all.first + starts.back() || *next > all.last) {
        refuse_domain(fmt::format("the boundary {} is out of order, or outside {}", *next, describe_box({&all, 1})));
      }
      starts.push_back(*next - all.first);
    }
  }
  return starts;
}

void add_halo(layout& made, const corbel_distribution& how) {
  if (how.periodic >> made.rank != 0) refuse_domain("a periodic dimension is beyond its rank");
  for (std::size_t d = 0; d < made.rank; ++d) {
    const std::int64_t width = how.halo[d];
    const corbel_range all = made.dimensions[d].indices.bounds();
    if (width < 0 || width > max_halo) refuse_domain(fmt::format("a halo of {} is not from 0 to 2^30 - 1", width));
    if (all.first < INT64_MIN + width || all.last > INT64_MAX - width) {
      refuse_domain(
          fmt::format("a halo of {} round {} has indices that need more than 64 bits", width, describe_box({&all, 1})));
    }
    made.dimensions[d].parts.halo = static_cast<std::int32_t>(width);
    made.dimensions[d].parts.is_periodic = (how.periodic >> d & 1U) != 0;
  }
}

void cut_into_tiles(layout& made, const corbel_distribution& how) {
  std::int64_t all_tiles = 1;
  for (std::size_t d = 0; d < made.rank; ++d) {
    cut& parts = made.dimensions[d].parts;
    const std::int64_t tile = how.tile != nullptr ? how.tile[d] : 1;
    if (tile < 1) refuse_domain(fmt::format("a tile of {} is not positive", tile));
    const std::int64_t tiles = std::max<std::int64_t>(divide_up(parts.extent, tile), 1);
    if (how.kind == CORBEL_TILED) {
      if (tiles > max_tiles / all_tiles) refuse_domain("it has more than 2^24 tiles. Make them larger.");
      all_tiles *= tiles;
      parts.cells = static_cast<std::int32_t>(tiles);
    }
    if (parts.cells == 1) continue;
    parts.tile = tile;
    parts.how = tiles > parts.cells ? cut::form::cyclic : cut::form::tiled;
  }
}

std::vector<int> ask_for_owners(const layout& made, const corbel_distribution& how) {
  if (how.owner == nullptr) refuse_domain("it needs a function from tile to locale");
  if (made.size() == 0) return {};
  cell_place counts{};
  std::ranges::transform(made.all(), counts.begin(), [](const dimension& each) { return each.parts.cells; });
  std::vector<int> owners;
  for_each_place(std::span(counts).first(made.rank), [&](const cell_place& place) {
    by_dimension<std::int64_t> tile{};
    std::ranges::copy(place, tile.begin());
    int& owner = owners.emplace_back(-1);
    require_ok(how.owner(how.context, tile.data(), &owner));
    if (owner < 0 || owner >= process.locales) {
      require_job_has(owner, fmt::format("tile {} is given to", describe_point(std::span(tile).first(made.rank))));
    }
  });
  return owners;
}

// Locales that follow each other need no table.
void set_owners(layout& made, std::vector<int> owners, std::vector<std::int64_t> starts) {
  int cells = made.copies;
  for (std::size_t d = made.rank; d-- > 0;) {
    cut& parts = made.dimensions[d].parts;
    parts.weight = cells;
    cells *= parts.cells;
    if (parts.how == cut::form::even) parts.tile = parts.extent / parts.cells;
  }
  const auto breaks_run = [](int owner, int next) { return next != owner + 1; };
  if (starts.empty() && std::ranges::adjacent_find(owners, breaks_run) == owners.end()) {
    made.first_cell = owners.empty() ? 0 : owners.front();
    return;
  }
  if (owners.empty()) {
    owners.resize(static_cast<std::size_t>(cells));
    std::iota(owners.begin(), owners.end(), 0);
  }
  made.first_cell = 0;
  made.table_maker = process.locale;
  made.table_id = keep_table(std::move(owners), std::move(starts)).id;
}

corbel_domain distribute(int rank, const corbel_range* indices, const corbel_distribution* how) {
  count_indices(rank, indices);
  if (!is_understood(how)) refuse_domain(std::string("its distribution ") + not_understood);
  require_only_fields_of_its_kind(*how);
  layout made;
  make_local(made, process.locale, {indices, static_cast<std::size_t>(rank)});
  if (how->kind == CORBEL_LOCAL) return domain_of(made);

  made.is_local = 0;
  std::vector<int> owners = listed_locales(*how);
  std::vector<std::int64_t> starts;
  if (how->kind == CORBEL_REPLICATED) made.copies = owners.empty() ? process.locales : how->locale_count;
  if (how->kind == CORBEL_BLOCK || how->kind == CORBEL_CYCLIC) choose_grid(made, *how);
  if (how->kind == CORBEL_CYCLIC || how->kind == CORBEL_TILED) cut_into_tiles(made, *how);
  if (how->kind == CORBEL_TILED) {
    // An empty domain has no tile to ask about, and so one cell.
    if (made.size() == 0) make_local(made, 0, {indices, made.rank});
    owners = ask_for_owners(made, *how);
  }
  if (how->boundaries != nullptr) starts = cut_at_boundaries(made, *how);
  if (how->halo != nullptr) add_halo(made, *how);
  set_owners(made, std::move(owners), std::move(starts));
  return domain_of(made);
}

}  // namespace

std::int64_t count_indices(int rank, const corbel_range* indices) {
  if (rank < 1 || rank > CORBEL_MAX_RANK || indices == nullptr) [[unlikely]] {
    refuse_domain(fmt::format("it needs indices, and a rank from 1 to {}. Its rank is {}.", max_rank, rank));
  }
  std::int64_t total = 1;
  bool is_too_large = false;
  bool is_empty = false;
  for (const corbel_range& each : std::span(indices, static_cast<std::size_t>(rank))) {
    std::int64_t count = 0;
    if (__builtin_sub_overflow(std::max(each.first, each.last), each.first, &count)) [[unlikely]]
      refuse_domain("it must have fewer than 2^63 indices");
    is_empty = is_empty || count == 0;
    is_too_large = __builtin_mul_overflow(total, count, &total) || is_too_large;
  }
  if (is_too_large && !is_empty) [[unlikely]]
    refuse_domain("it must have fewer than 2^63 indices");
  return total;
}

}  // namespace corbel::rt::array

namespace array = corbel::rt::array;

corbel_status corbel_domain_make(corbel_domain* domain, int rank, const corbel_range* indices,
                                 const corbel_distribution* how, corbel_site site) noexcept {
  return array::attempt("making a domain", [&] {
    try {
      *domain = array::distribute(rank, indices, how);
    } catch (const corbel::rt::failure& why) {
      namespace telemetry = corbel::rt::telemetry;
      if (site == nullptr) throw;
      throw corbel::rt::failure(
          why.status(), fmt::format("{}\n  at {}", why.what(), telemetry::describe_site(telemetry::id_of(site))));
    }
  });
}

corbel_status corbel_domain_block(corbel_domain* domain, int rank, const corbel_range* indices) noexcept {
  corbel_distribution how{};
  how.size = sizeof how;
  how.kind = CORBEL_BLOCK;
  return corbel_domain_make(domain, rank, indices, &how, nullptr);
}
