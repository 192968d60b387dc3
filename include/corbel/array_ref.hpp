// Refs and slices: names for an array, or for some of its elements, that own nothing. Each is a plain value, so a
// closure that travels may capture it. Each call throws a corbel::error for an index outside it, or after the array's
// scope has ended.
#pragma once

#include <corbel/abi/array.h>

#include <bit>
#include <corbel/domain.hpp>
#include <corbel/global_ptr.hpp>
#include <corbel/local_view.hpp>
#include <corbel/site.hpp>
#include <cstddef>
#include <span>
#include <type_traits>

namespace corbel {
inline namespace v1 {

template <class T, std::size_t R>
class array;

// Says what is done with an array. `in(a)` is an item of a loop's `with`, and `r.local(in)` is a view.
template <int Kind>
struct intent;

// `in(a, no_halo)` and `r.local(in, no_halo)` promise to read no halo, so it is not refreshed.
struct no_halo_t {
  explicit no_halo_t() = default;
};
inline constexpr no_halo_t no_halo;

namespace detail {

// Each converts to those after it. The last dimension of a `strided` one need not be contiguous.
enum class ref_kind { whole, slice, strided };

template <ref_kind Kind>
struct ref_name {
  corbel_array array;
  corbel_selection selection;
};
template <>
struct ref_name<ref_kind::whole> {
  corbel_array array;
};

template <class T, std::size_t R, ref_kind Kind>
class basic_ref : public atomics<basic_ref<T, R, Kind>, T, position<R>> {
  static constexpr ref_kind sliced = Kind == ref_kind::whole ? ref_kind::slice : Kind;

 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  static constexpr std::size_t rank = R;
  template <int Intent>
  using view = local_view<std::conditional_t<Intent == CORBEL_IN, const T, T>, R, Kind == ref_kind::strided>;

  constexpr basic_ref() noexcept = default;
  constexpr explicit basic_ref(const corbel_array& from_c) noexcept { name_.array = from_c; }
  constexpr basic_ref(const corbel_array& from_c, const corbel_selection& chosen) noexcept
    requires(Kind != ref_kind::whole)
      : name_{from_c, chosen} {}

  template <class U, ref_kind Other>
    requires((std::is_same_v<T, U> || std::is_same_v<T, const U>) && Other <= Kind)
  constexpr basic_ref(const basic_ref<U, R, Other>& from) noexcept : basic_ref(from.handle()) {
    if constexpr (Other != ref_kind::whole) name_.selection = *from.selection();
  }

  [[nodiscard]] constexpr basic_ref ref() const noexcept { return *this; }

  [[nodiscard]] corbel::domain<R> domain(site where = std::source_location::current()) const {
    corbel_domain found;
    check(corbel_array_domain(handle(), selection(), &found, where.handle()));
    return corbel::domain<R>(found);
  }

  [[nodiscard]] value_type get(position<R> at, site where = std::source_location::current()) const {
    if constexpr (std::is_trivially_copyable_v<value_type>) {
      room_for<value_type> bytes;
      check(corbel_array_get(&bytes, &handle(), selection(), at.data(), 1, where.handle()));
      return std::bit_cast<value_type>(bytes);
    } else {
      value_type element{};
      get(at, {std::addressof(element), 1}, where);
      return element;
    }
  }
  // In row-major order, with one transfer for each locale that owns some of the elements.
  void get(position<R> first, std::span<value_type> into, site where = std::source_location::current()) const {
    check(corbel_array_get(into.data(), &handle(), selection(), first.data(), into.size(), where.handle()));
  }

  void put(position<R> at, const value_type& element, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    check(corbel_array_put(&handle(), selection(), at.data(), std::addressof(element), 1, where.handle()));
  }
  void put(position<R> first, std::span<const value_type> elements, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    check(corbel_array_put(&handle(), selection(), first.data(), elements.data(), elements.size(), where.handle()));
  }

  // Those elements, which keep their indices. Throws if `wanted` reaches outside.
  [[nodiscard]] basic_ref<T, R, sliced> slice(range wanted, site where = std::source_location::current()) const
    requires(R == 1)
  {
    return slice(box<1>(wanted), where);
  }
  [[nodiscard]] basic_ref<T, R, sliced> slice(const box<R>& wanted,
                                              site where = std::source_location::current()) const {
    return derive<R, sliced>(corbel_select_indices, where, to_c(wanted).data(), nullptr);
  }
  [[nodiscard]] basic_ref<T, R, ref_kind::strided> slice(const strided<R>& wanted,
                                                         site where = std::source_location::current()) const {
    return derive<R, ref_kind::strided>(corbel_select_indices, where, to_c(wanted.bounds).data(), wanted.steps.data());
  }

  // The elements whose index in that dimension is `index`, with one dimension less: `fix<0>(i)` is a row of a matrix.
  template <std::size_t Dimension>
  [[nodiscard]] auto fix(index_t index, site where = std::source_location::current()) const {
    static_assert(R > 1 && Dimension < R, "corbel: fix<D> needs two dimensions or more, of which the first is 0.");
    return derive<R - 1, (Dimension == R - 1 ? ref_kind::strided : sliced)>(corbel_select_fixed, where,
                                                                            static_cast<int>(Dimension), index);
  }

  // The same elements under other indices, of which each dimension must have as many.
  [[nodiscard]] basic_ref<T, R, sliced> reindex(range indices, site where = std::source_location::current()) const
    requires(R == 1)
  {
    return reindex(box<1>(indices), where);
  }
  [[nodiscard]] basic_ref<T, R, sliced> reindex(const box<R>& indices,
                                                site where = std::source_location::current()) const {
    return derive<R, sliced>(corbel_select_reindexed, where, to_c(indices).data());
  }

  // This locale's elements, with a fresh halo unless it is `out`. Throws if they are in several tiles.
  template <int Intent>
    requires(Intent == CORBEL_IN || !std::is_const_v<T>)
  [[nodiscard]] view<Intent> local(intent<Intent> /*use*/, site where = std::source_location::current()) const {
    return view_for<Intent>(Intent, where);
  }
  template <int Intent>
    requires(Intent == CORBEL_IN || !std::is_const_v<T>)
  [[nodiscard]] view<Intent> local(intent<Intent> /*use*/, no_halo_t /*promise*/,
                                   site where = std::source_location::current()) const {
    return view_for<Intent>(Intent | CORBEL_NO_HALO, where);
  }

  // All this locale's tiles as they are stored, indexed from 0: what ScaLAPACK calls the local matrix.
  template <int Intent>
    requires(Kind == ref_kind::whole && (Intent == CORBEL_IN || !std::is_const_v<T>))
  [[nodiscard]] view<Intent> storage(intent<Intent> /*use*/, site where = std::source_location::current()) const {
    corbel_view found;
    check(corbel_array_storage(handle(), Intent, &found, where.handle()));
    return {found, handle(), where.handle()};
  }

  [[nodiscard]] constexpr const corbel_array& handle() const noexcept { return name_.array; }
  [[nodiscard]] constexpr const corbel_selection* selection() const noexcept {
    if constexpr (Kind == ref_kind::whole) {
      return nullptr;
    } else {
      return &name_.selection;
    }
  }

 private:
  friend atomics<basic_ref, T, position<R>>;

  corbel_status atomic(position<R> at, corbel_type type, corbel_op op, const void* operand, const void* expected,
                       void* before, corbel_transfer* how, site where) const noexcept {
    return corbel_array_atomic(&handle(), selection(), at.data(), type, op, operand, expected, before, how,
                               where.handle());
  }

  template <std::size_t Rank, ref_kind Made, class Select, class... Given>
  basic_ref<T, Rank, Made> derive(Select select, site where, Given... given) const {
    corbel_selection made;
    check(select(&made, handle(), selection(), given..., where.handle()));
    return {handle(), made};
  }

  template <int Intent>
  view<Intent> view_for(int use, site where) const {
    corbel_view found;
    check(corbel_array_view(handle(), selection(), use, &found, where.handle()));
    return {found, handle(), where.handle()};
  }

  ref_name<Kind> name_{};
};

template <class Array>
concept array_or_ref = requires(const Array& items) {
  items.ref().handle();
  items.ref().selection();
};

template <class Array>
inline constexpr bool is_owner = false;
template <class T, std::size_t R>
inline constexpr bool is_owner<array<T, R>> = true;

// For the length of one call. Unlike an array's `ref()`, it tells the halo nothing.
template <class T, std::size_t R, ref_kind Kind>
constexpr const basic_ref<T, R, Kind>& borrow(const basic_ref<T, R, Kind>& items) noexcept {
  return items;  // NOLINT(bugprone-return-const-ref-from-parameter): it lasts for that call
}
template <class Array>
  requires is_owner<std::remove_cvref_t<Array>>
constexpr auto borrow(Array&& items) noexcept {
  using owner = std::remove_reference_t<Array>;
  using element =
      std::conditional_t<std::is_const_v<owner>, const typename owner::value_type, typename owner::value_type>;
  return basic_ref<element, owner::rank, ref_kind::whole>(items.handle());
}

// An array in a loop's `with`.
template <class Ref, int Intent>
struct array_use {
  using view = typename Ref::template view<Intent>;

  Ref items;
  int flags;

  [[nodiscard]] corbel_array_use to_c() const noexcept { return {items.handle(), Intent | flags, items.selection()}; }
};

}  // namespace detail

// A whole array.
template <class T, std::size_t R = 1>
using array_ref = detail::basic_ref<T, R, detail::ref_kind::whole>;
// What `slice`, `fix` and `reindex` give while the last dimension stays contiguous. A ref converts to it.
template <class T, std::size_t R = 1>
using array_slice = detail::basic_ref<T, R, detail::ref_kind::slice>;
// Any slice, a column too. Its views multiply in the last dimension as well. Both of the others convert to it.
template <class T, std::size_t R = 1>
using strided_slice = detail::basic_ref<T, R, detail::ref_kind::strided>;

template <int Kind>
struct intent {
  template <detail::array_or_ref Array>
  [[nodiscard]] auto operator()(Array&& items) const noexcept {
    return use_of(detail::borrow(items), 0);
  }
  template <detail::array_or_ref Array>
  [[nodiscard]] auto operator()(Array&& items, no_halo_t /*promise*/) const noexcept {
    return use_of(detail::borrow(items), CORBEL_NO_HALO);
  }

 private:
  template <class Ref>
  static detail::array_use<Ref, Kind> use_of(const Ref& items, int flags) noexcept {
    static_assert(Kind == CORBEL_IN || !std::is_const_v<typename Ref::element_type>,
                  "corbel: a const array cannot be written. Use corbel::in.");
    return {items, flags};
  }
};

inline constexpr intent<CORBEL_IN> in;
// Promises to write the element at each of the loop's indices. The others keep their values.
inline constexpr intent<CORBEL_OUT> out;
inline constexpr intent<CORBEL_INOUT> inout;

// Copies each element to the same place in `to`, counted in row-major order. Each side is an array, a ref or a slice,
// with any distribution, and the two have one shape. If they overlap, `from` is read first.
template <detail::array_or_ref To, detail::array_or_ref From>
void assign(To&& to, const From& from, site where = std::source_location::current()) {
  const auto& target = detail::borrow(to);
  const auto& source = detail::borrow(from);
  using target_type = std::remove_cvref_t<decltype(target)>;
  static_assert(!std::is_const_v<typename target_type::element_type>, "corbel: a const array cannot be assigned to.");
  static_assert(std::is_same_v<typename target_type::value_type, typename From::value_type>,
                "corbel: assign needs one type of element on both sides. Convert in a forall.");
  static_assert(target_type::rank == From::rank, "corbel: assign needs one rank on both sides. fix<D>(i) drops one.");
  detail::check(
      corbel_array_assign(target.handle(), target.selection(), source.handle(), source.selection(), where.handle()));
}

}  // namespace v1
}  // namespace corbel
