// One locale's part of a sparse array, and what other locales may ask of it.
//
// The parts are the elements of a dense array, the holder, whose index is the locale. So a sparse array has its name,
// its scope and the errors about them from the holder.
#pragma once

#include <algorithm>
#include <corbel/array.hpp>
#include <corbel/sparse_view.hpp>
#include <corbel/sync.hpp>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace corbel {
inline namespace v1 {
namespace detail {

// Who asks: it names the array and the line in an error.
struct sparse_use {
  corbel_array holder;
  site where;

  [[noreturn, gnu::cold]] void fail(corbel_status status, const std::string& problem, const char* remedy) const {
    throw_last_error(corbel_array_fail(holder, status, problem.c_str(), remedy, where.handle()));
  }

  template <std::size_t R>
  [[noreturn, gnu::cold]] void fail_at(const point<R>& at, const char* problem, const char* remedy) const {
    std::string text = R > 1 ? "index (" : "index ";
    for (std::size_t d = 0; d < R; ++d) text.append(d != 0 ? ", " : "").append(std::to_string(at[d]));
    fail(CORBEL_OUT_OF_RANGE, text.append(R > 1 ? ") " : " ").append(problem), remedy);
  }
};

template <class T, std::size_t R>
class sparse_part {
  using rules = element_rules<T>;
  using points = std::vector<point<R>>;

 public:
  // `given` has the name, the parent, and the zero value.
  sparse_part(decoder given, site made_at)
      : name_(given.take<std::string>()),
        made_at_(made_at),
        rows_(box<R>(given.take<domain<R>>().local_indices().bounds())[0]),
        zero_(rules::take(given, made_at)) {}
  sparse_part(const sparse_part&) = delete;
  sparse_part& operator=(const sparse_part&) = delete;
  // A loop over a domain holds only the arrays that are aligned with it, and the holder is none.
  ~sparse_part() {
    const std::lock_guard hold(mutex_);
    if (loops_ == 0) return;
    // The holder can no longer be named, so an empty array of the same name and line stands in for it.
    corbel_array stand_in{};
    constexpr corbel_range none{0, 0};
    constexpr const char* problem = "its scope ended while a loop was using it";
    corbel_array_create_local(&stand_in, 1, &none, 1, nullptr, made_at_.named(name_.c_str()).handle());
    corbel_array_fail(stand_in, CORBEL_BAD_STATE, problem, "Join the task that uses it before the array's scope ends.",
                      first_loop_);
    if (const corbel_error* const why = corbel_last_error(); why != nullptr && why->status == CORBEL_BAD_STATE) {
      std::fprintf(stderr, "corbel: locale %d: %s\n", corbel_here(), why->message);
    } else {  // memory is short
      std::fprintf(stderr, "corbel: locale %d: array \"%s\": %s\n", corbel_here(), name_.c_str(), problem);
    }
    std::abort();
  }

  // Each of the next four reads a request and writes its reply.

  void count(decoder& /*request*/, encoder& reply, const sparse_use& /*use*/) {
    const std::lock_guard hold(mutex_);
    reply.put(stored_.count);
  }

  void get(decoder& request, encoder& reply, const sparse_use& /*use*/) {
    const auto at = request.take<point<R>>();
    const bool wants_value = request.take<bool>();
    const std::lock_guard hold(mutex_);
    const index_t found = find(at);
    wants_value ? rules::put(found < 0 ? zero_ : stored_.values[found], reply) : reply.put(found >= 0);
  }

  void put(decoder& request, encoder& /*reply*/, const sparse_use& use) {
    const auto places = request.take<points>();
    std::vector<index_t> numbers;
    numbers.reserve(places.size());
    const std::lock_guard hold(mutex_);
    for (const point<R>& at : places) {
      if (numbers.emplace_back(find(at)) >= 0) continue;
      use.fail_at(at, "is not stored, so it cannot be written", "Add it first, with add_indices.");
    }
    for (const index_t number : numbers) stored_.values[number] = rules::take(request, made_at_);
  }

  // The request's indices are sorted, and all differ. Everything is allocated before anything changes.
  void add(decoder& request, encoder& /*reply*/, const sparse_use& use) {
    auto added = request.take<points>();
    const std::lock_guard hold(mutex_);
    if (loops_ != 0) {
      use.fail(CORBEL_BAD_STATE, "indices were added under a loop over its elements",
               "Collect them, and add them after the loop.");
    }
    std::erase_if(added, [&](const point<R>& at) { return find(at) >= 0; });
    if (added.empty()) return;
    elements merged(stored_.count + std::ssize(added), *this);
    auto next = added.begin();
    for (index_t number = 0, old = 0; number < merged.count; ++number) {
      const bool is_old = old < stored_.count && (next == added.end() || stored_.at(old) < *next);
      const point<R> at = is_old ? stored_.at(old) : *next++;
      for (std::size_t d = 0; d < R; ++d) merged.indices[d][number] = at[d];
      if (is_old) merged.values[number] = std::move(stored_.values[old++]);
    }
    stored_ = std::move(merged);
    row_starts_ = {};
  }

  // `part` is null on a locale that has none, and the view is then empty.
  template <class Element>
  static sparse_view<Element, R> view_of(sparse_part* part, const sparse_use& use) {
    static constexpr index_t no_rows = 0;
    sparse_view<Element, R> made;
    made.row_starts_ = &no_rows;
    made.array_ = use.holder;
    made.site_ = use.where.handle();
    if (part == nullptr) return made;
    const std::lock_guard hold(part->mutex_);
    made.values_ = {part->stored_.values, static_cast<std::size_t>(part->stored_.count)};
    std::copy_n(part->stored_.indices.begin(), R, made.indices_.begin());
    if constexpr (R > 1) made.row_starts_ = part->compressed_rows();
    made.rows_ = part->rows_;
    return made;
  }

  struct unpin {
    void operator()(const sparse_part* part) const {
      const std::lock_guard hold(part->mutex_);
      --part->loops_;
    }
  };
  // New indices are refused while one exists.
  using pin = std::unique_ptr<const sparse_part, unpin>;

  static pin pin_of(const sparse_part* part, site where) {
    if (part == nullptr) return nullptr;
    const std::lock_guard hold(part->mutex_);
    if (part->loops_++ == 0) part->first_loop_ = where.handle();
    return pin(part);
  }

  // Calls `walk(count, indices, values)` under a pin.
  template <class Walk>
  void pinned(site where, const Walk& walk) const {
    const pin held = pin_of(this, where);
    walk(stored_.count, stored_.indices, stored_.values);
  }

  static corbel_status build(void* part, std::size_t /*one*/, const void* argument, std::size_t bytes,
                             corbel_site made_at) noexcept {
    return invoke_body([&] { ::new (part) sparse_part(decoder(argument, bytes), site(made_at)); });
  }
  static void destroy(void* part, std::size_t /*one*/) noexcept { static_cast<sparse_part*>(part)->~sparse_part(); }

 private:
  // In row-major order, with a list of indices for each dimension.
  struct elements {
    elements() = default;
    elements(index_t size, const sparse_part& of)
        : count(size),
          index_store(box<2>{{0, R}, {0, size}}, of.name_, of.made_at_),
          value_store(range{0, size}, of.name_, of.zero_, of.made_at_),
          values(value_store.local(inout, of.made_at_).data()) {
      const auto lists = index_store.local(inout, of.made_at_);
      for (std::size_t d = 0; d < R; ++d) indices[d] = &lists(d, 0);
    }

    [[nodiscard]] point<R> at(index_t number) const noexcept {
      point<R> found{};
      for (std::size_t d = 0; d < R; ++d) found[d] = indices[d][number];
      return found;
    }

    index_t count = 0;
    array<index_t, 2> index_store;
    array<T> value_store;
    std::array<index_t*, R> indices{};
    T* values = nullptr;
  };

  // The element's number, or -1.
  [[nodiscard]] index_t find(const point<R>& at) const noexcept {
    range among{0, stored_.count};
    for (std::size_t d = 0; d < R && !among.empty(); ++d) {
      const index_t* const list = stored_.indices[d];
      const auto [first, last] = std::equal_range(list + among.first, list + among.last, at[d]);
      among = {first - list, last - list};
    }
    return among.empty() ? -1 : among.first;
  }

  // Made for the first view, since a parent may have far more rows than memory could list.
  const index_t* compressed_rows() {
    if (row_starts_) return row_starts_.local(in, made_at_).data();
    row_starts_ = array<index_t>(range{0, rows_.size() + 1}, name_, made_at_);
    index_t* const starts = row_starts_.local(inout, made_at_).data();
    for (index_t number = 0; number < stored_.count; ++number) ++starts[stored_.indices[0][number] - rows_.first + 1];
    for (index_t row = 0; row < rows_.size(); ++row) starts[row + 1] += starts[row];
    return starts;
  }

  const std::string name_;
  const site made_at_;
  const range rows_;
  const T zero_;

  // Under `mutex_`. While `loops_` is not zero, `stored_` keeps its indices and addresses.
  mutable mutex mutex_;
  mutable int loops_ = 0;
  mutable corbel_site first_loop_ = nullptr;
  elements stored_;
  array<index_t> row_starts_;
};

template <class Part>
inline constexpr corbel_object_type holder_type{
    sizeof(corbel_object_type), sizeof(Part), Part::build, Part::destroy, nullptr, nullptr, nullptr, nullptr};

// Calls `Serve` on the parts of those locales, and returns their replies one after the other. The request starts with
// the holder. This is a loop over the holder, so its scope cannot end unnoticed meanwhile.
template <class Part, void (Part::*Serve)(decoder&, encoder&, const sparse_use&)>
std::vector<unsigned char> ask_parts(const sparse_use& use, range locales, const encoder& request) {
  const auto serve = [](const void* argument, std::size_t bytes, const corbel_share* share, corbel_reply* reply,
                        corbel_site where) {
    return invoke_body([&] {
      corbel_range own{0, 1};
      corbel_chunk chunk;
      corbel_view view;
      corbel_share_next(share, &own, &chunk, &view);
      decoder given(argument, bytes);
      const sparse_use served{given.take<corbel_array>(), site(where)};
      encoder answer;
      (local_view<Part>(view, served.holder, where).data()->*Serve)(given, answer, served);
      if (answer.size() > 0) check(corbel_reply_write(reply, answer.data(), answer.size()));
    });
  };
  const auto receive = [](void* context, int /*locale*/, const void* data, std::size_t bytes) {
    auto& kept = *static_cast<std::vector<unsigned char>*>(context);
    const auto* const first = static_cast<const unsigned char*>(data);
    return invoke_body([&] { kept.insert(kept.end(), first, first + bytes); });
  };
  const domain<1> asked = array_ref<Part>(use.holder).domain(use.where).slice(locales);
  const corbel_array_use holder{use.holder, CORBEL_INOUT, nullptr};
  std::vector<unsigned char> replies;
  const corbel_domain_loop loop{sizeof loop,    asked.handle(), &holder, 1,       request.data(),
                                request.size(), nullptr,        serve,   receive, &replies};
  check(corbel_forall_domain(&loop, use.where.handle()));
  return replies;
}

}  // namespace detail
}  // namespace v1
}  // namespace corbel
