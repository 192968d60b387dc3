// Sparse arrays: they store some indices of a dense parent domain, each on the locale that owns it there.
#pragma once

#include <algorithm>
#include <corbel/detail/sparse_part.hpp>
#include <corbel/loop.hpp>
#include <corbel/sparse_view.hpp>
#include <cstddef>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace corbel {
inline namespace v1 {
namespace detail {

struct sparse_loop;

}  // namespace detail

// A plain value that owns nothing. Each call throws a corbel::error for an index outside the parent, or after the
// array's scope has ended. Any tasks of any locales may make them at once. One for another locale's element needs a
// free worker there.
template <class T, std::size_t R = 1>
class sparse_ref {
  using position = detail::position<R>;

 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  using index_type = std::conditional_t<R == 1, index_t, point<R>>;
  static constexpr std::size_t rank = R;

  constexpr sparse_ref() noexcept = default;
  template <class U>
    requires std::is_same_v<T, const U>
  constexpr sparse_ref(const sparse_ref<U, R>& from) noexcept : sparse_ref(from.holder_, from.parent_) {}

  [[nodiscard]] constexpr sparse_ref ref() const noexcept { return *this; }

  [[nodiscard]] domain<R> parent(site where = std::source_location::current()) const {
    static_cast<void>(parts().domain(where));
    return domain<R>(parent_);
  }

  // How many elements are stored.
  [[nodiscard]] index_t size(site where = std::source_location::current()) const {
    const auto counts = detail::ask_parts<part, &part::count>({holder_, where}, {0, corbel_num_locales()}, request());
    index_t total = 0;
    for (detail::decoder each(counts.data(), counts.size()); each.left() != 0;) total += each.take<index_t>();
    return total;
  }

  [[nodiscard]] bool contains(position at, site where = std::source_location::current()) const {
    const auto reply = look_up(at, false, where);
    return detail::decoder(reply.data(), reply.size()).take<bool>();
  }

  // A copy of the element, or of the zero value if it is not stored.
  [[nodiscard]] value_type get(position at, site where = std::source_location::current()) const {
    const auto reply = look_up(at, true, where);
    detail::decoder value(reply.data(), reply.size());
    return rules::take(value, where);
  }

  // Throws if it is not stored.
  void put(position at, const value_type& value, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    put_on(owner_of(at, where), {at}, [one = &value](std::size_t) -> const value_type& { return *one; }, where);
  }

  // As many as there are indices, with one message to each owner. Of equal indices the last counts. If one is not
  // stored, its owner writes none of its own.
  void put(std::span<const index_type> indices, std::span<const value_type> values,
           site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    if (indices.size() != values.size()) {
      detail::sparse_use{holder_, where}.fail(CORBEL_BAD_ARGUMENT, "a put needs one value for each index", nullptr);
    }
    for_each_owner(indices, where, [&](int owner, const points& own, const std::vector<std::size_t>& places) {
      put_on(owner, own, [&](std::size_t n) -> const value_type& { return values[places[n]]; }, where);
    });
  }

  // Stores each of those indices that is not stored yet, with the zero value. They may come in any order, and more than
  // once. It sends one message to each of their owners, which then rewrites its part: so add many at a time.
  void add_indices(std::span<const index_type> indices, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    for_each_owner(indices, where, [&](int owner, points& own, const std::vector<std::size_t>& /*places*/) {
      if (!std::is_sorted(own.begin(), own.end())) std::sort(own.begin(), own.end());
      own.erase(std::unique(own.begin(), own.end()), own.end());
      detail::encoder added = request();
      added.put(own);
      detail::ask_parts<part, &part::add>({holder_, where}, {owner, owner + 1}, added);
    });
  }

  // This locale's elements.
  template <int Intent>
    requires(Intent == CORBEL_IN || !std::is_const_v<T>)
  [[nodiscard]] auto local(intent<Intent> /*use*/, site where = std::source_location::current()) const {
    using element = std::conditional_t<Intent == CORBEL_IN, const T, T>;
    return part::template view_of<element>(parts().local(inout, where).data(), {holder_, where});
  }

 private:
  using part = detail::sparse_part<value_type, R>;
  using rules = detail::element_rules<value_type>;
  using points = std::vector<point<R>>;

  template <class, std::size_t>
  friend class sparse_ref;
  template <class, std::size_t>
  friend class sparse_array;
  friend detail::sparse_loop;

  constexpr sparse_ref(const corbel_array& holder, const corbel_domain& parent) noexcept
      : holder_(holder), parent_(parent) {}

  [[nodiscard]] array_ref<part> parts() const noexcept { return array_ref<part>(holder_); }

  [[nodiscard]] detail::encoder request() const {
    detail::encoder begun;
    begun.put(holder_);
    return begun;
  }

  [[nodiscard]] int owner_of(const point<R>& at, site where) const {
    int owner = 0;
    if (corbel_domain_owner(&parent_, at.data(), &owner, nullptr) == CORBEL_OK) return owner;
    detail::sparse_use{holder_, where}.fail_at(at, "is outside its parent domain", nullptr);
  }

  [[nodiscard]] std::vector<unsigned char> look_up(const point<R>& at, bool wants_value, site where) const {
    const int owner = owner_of(at, where);
    detail::encoder asked = request();
    asked.put(at);
    asked.put(wants_value);
    return detail::ask_parts<part, &part::get>({holder_, where}, {owner, owner + 1}, asked);
  }

  template <class ValueAt>
  void put_on(int owner, const points& own, const ValueAt& value_at, site where) const {
    detail::encoder written = request();
    written.put(own);
    for (std::size_t n = 0; n < own.size(); ++n) rules::put(value_at(n), written);
    detail::ask_parts<part, &part::put>({holder_, where}, {owner, owner + 1}, written);
  }

  // Checks all, and then calls `send(owner, its indices, their places in the list)` for all owners at once.
  template <class Send>
  void for_each_owner(std::span<const index_type> indices, site where, const Send& send) const {
    static_cast<void>(parts().domain(where));
    struct batch {
      int owner;
      points own;
      std::vector<std::size_t> places;
    };
    std::vector<batch> batches(static_cast<std::size_t>(corbel_num_locales()));
    for (std::size_t place = 0; place < indices.size(); ++place) {
      const point<R> at{indices[place]};
      const int owner = owner_of(at, where);
      batch& to = batches[static_cast<std::size_t>(owner)];
      to.owner = owner;
      to.own.push_back(at);
      to.places.push_back(place);
    }
    std::erase_if(batches, [](const batch& each) { return each.own.empty(); });
    const auto send_batch = [&](index_t n) {
      batch& each = batches[static_cast<std::size_t>(n)];
      send(each.owner, each.own, each.places);
    };
    corbel::coforall(batches.size(), send_batch, where);
  }

  corbel_array holder_{};
  corbel_domain parent_{};
};

// The one owner: it is moved, never copied, and freed on every locale when its scope ends. Its calls are those of a
// ref.
template <class T, std::size_t R = 1>
class sparse_array {
  static_assert(detail::element_rules<T>::travels && detail::element_rules<T>::copies,
                "corbel: a sparse array's elements must be able to travel and to be copied. For a type of your own, "
                "specialise corbel::serializer.");
  using position = detail::position<R>;
  using part = detail::sparse_part<T, R>;

 public:
  using value_type = T;
  using index_type = typename sparse_ref<T, R>::index_type;
  static constexpr std::size_t rank = R;

  constexpr sparse_array() noexcept = default;

  // It stores nothing yet. Its zero value is T(), or a copy of `zero`. The parent must not be replicated.
  sparse_array(const domain<R>& parent, const std::string& name, site where = std::source_location::current())
      : sparse_array(parent, name, T(), where) {}
  sparse_array(const domain<R>& parent, const std::string& name, const T& zero,
               site where = std::source_location::current())
      : made_at_(where.named(name.c_str()).handle()) {
    if (detail::describe(parent, CORBEL_ALL_LOCALES).copies > 1) {
      const std::string problem = "sparse array \"" + name + "\" cannot be made: its parent is replicated. Use block.";
      detail::throw_error(CORBEL_BAD_ARGUMENT, problem.c_str());
    }
    const domain<1> locales = parent.local_indices().size() == parent.size()
                                  ? corbel::local(range{corbel_here(), corbel_here() + 1})
                                  : corbel::block(range{0, corbel_num_locales()});
    detail::encoder given;
    given.put(name);
    given.put(parent);
    detail::element_rules<T>::put(zero, given);
    corbel_array holder;
    detail::check(corbel_array_create_objects(&holder, locales.handle(), &detail::holder_type<part>, given.data(),
                                              given.size(), made_at_));
    ref_ = sparse_ref<T, R>(holder, *parent.handle());
  }

  // A local one, over a range or a box.
  sparse_array(const detail::dense<R>& parent, const std::string& name, site where = std::source_location::current())
      : sparse_array(corbel::local(parent), name, where) {}
  sparse_array(const detail::dense<R>& parent, const std::string& name, const T& zero,
               site where = std::source_location::current())
      : sparse_array(corbel::local(parent), name, zero, where) {}

  sparse_array(sparse_array&& other) noexcept : ref_(std::exchange(other.ref_, {})), made_at_(other.made_at_) {}
  sparse_array& operator=(sparse_array&& other) noexcept {
    sparse_array replaced(std::move(other));
    std::swap(ref_, replaced.ref_);
    std::swap(made_at_, replaced.made_at_);
    return *this;
  }
  ~sparse_array() {
    if (*this) corbel_array_destroy(ref_.holder_, made_at_);
  }

  constexpr explicit operator bool() const noexcept { return ref_.holder_.opaque[1] != 0; }

  [[nodiscard]] sparse_ref<T, R> ref() noexcept { return ref_; }
  [[nodiscard]] sparse_ref<const T, R> ref() const noexcept { return ref_; }

  [[nodiscard]] domain<R> parent(site where = std::source_location::current()) const { return ref_.parent(where); }
  [[nodiscard]] index_t size(site where = std::source_location::current()) const { return ref_.size(where); }
  [[nodiscard]] bool contains(position at, site where = std::source_location::current()) const {
    return ref_.contains(at, where);
  }
  [[nodiscard]] T get(position at, site where = std::source_location::current()) const { return ref_.get(at, where); }
  void put(position at, const T& value, site where = std::source_location::current()) { ref_.put(at, value, where); }
  void put(std::span<const index_type> indices, std::span<const T> values,
           site where = std::source_location::current()) {
    ref_.put(indices, values, where);
  }
  void add_indices(std::span<const index_type> indices, site where = std::source_location::current()) {
    ref_.add_indices(indices, where);
  }
  template <int Intent>
  [[nodiscard]] auto local(intent<Intent> use, site where = std::source_location::current()) {
    return ref_.local(use, where);
  }
  [[nodiscard]] auto local(const intent<CORBEL_IN>& use, site where = std::source_location::current()) const {
    return ref_.local(use, where);
  }

 private:
  sparse_ref<T, R> ref_;
  corbel_site made_at_ = nullptr;
};

}  // namespace v1
}  // namespace corbel
