// A set of indices, and the locale that owns each.
#pragma once

#include <corbel/abi/array_loop.h>
#include <corbel/abi/job.h>

#include <corbel/detail/c_indices.hpp>
#include <corbel/error.hpp>
#include <corbel/range.hpp>
#include <corbel/site.hpp>
#include <cstddef>
#include <iterator>
#include <memory>

namespace corbel {
inline namespace v1 {

template <std::size_t R>
class owned_indices;

namespace detail {

template <class Domain>
[[nodiscard]] corbel_index_set describe(const Domain& indices, int locale) {
  corbel_index_set found;
  found.size = sizeof found;
  check(corbel_domain_describe(indices.handle(), locale, &found));
  return found;
}

}  // namespace detail

// A plain value. How it is distributed is known at run time, and is no part of its type. Its makers are in
// <corbel/distributions.hpp>.
template <std::size_t R = 1>
class domain {
  static_assert(R >= 1 && R <= CORBEL_MAX_RANK, "corbel: a domain or an array has from 1 to 6 dimensions");

 public:
  // None yet: any use throws.
  constexpr domain() noexcept = default;
  constexpr explicit domain(const corbel_domain& from_c) noexcept : handle_(from_c) {}

  // A range at rank 1, and otherwise a box: the smallest that holds the indices, which are `steps()` apart.
  [[nodiscard]] detail::dense<R> indices() const {
    return detail::dense_from<R>(detail::describe(*this, CORBEL_ALL_LOCALES).bounds);
  }
  [[nodiscard]] point<R> steps() const {
    return detail::point_from<R>(detail::describe(*this, CORBEL_ALL_LOCALES).steps);
  }
  [[nodiscard]] index_t size() const { return detail::describe(*this, CORBEL_ALL_LOCALES).count; }

  // Those that this locale owns, or another.
  [[nodiscard]] owned_indices<R> local_indices(int locale = corbel_here()) const { return {*this, locale}; }

  // Throws if the index is not in the domain.
  [[nodiscard]] int owner(detail::position<R> at, site where = std::source_location::current()) const {
    int locale = 0;
    detail::check(corbel_domain_owner(&handle_, at.data(), &locale, where.handle()));
    return locale;
  }

  // The indices that are also in `wanted`. Each keeps its owner.
  [[nodiscard]] domain slice(range wanted) const
    requires(R == 1)
  {
    return narrowed(wanted, nullptr);
  }
  [[nodiscard]] domain slice(const box<R>& wanted) const { return narrowed(wanted, nullptr); }
  [[nodiscard]] domain slice(const strided<R>& wanted) const { return narrowed(wanted.bounds, wanted.steps.data()); }

  [[nodiscard]] constexpr const corbel_domain* handle() const noexcept { return &handle_; }

 private:
  [[nodiscard]] domain narrowed(const box<R>& wanted, const index_t* steps) const {
    corbel_domain part;
    detail::check(corbel_domain_slice(&part, &handle_, detail::to_c(wanted).data(), steps));
    return domain(part);
  }

  corbel_domain handle_{};
};

// One locale's indices of a domain: a plain value that `for` and `forall` can go over. Under a block distribution it
// is a range or a box, and converts to one.
template <std::size_t R>
class owned_indices {
 public:
  constexpr owned_indices(const domain<R>& of, int owner) noexcept : whole_(of), locale_(owner) {}

  [[nodiscard]] index_t size() const { return detail::describe(whole_, locale_).count; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  // The smallest range or box that holds them.
  [[nodiscard]] detail::dense<R> bounds() const {
    return detail::dense_from<R>(detail::describe(whole_, locale_).bounds);
  }

  // Throws if they do not fill it.
  operator detail::dense<R>() const {
    const detail::dense<R> all = bounds();
    if (all.size() != size()) {
      detail::throw_error(CORBEL_BAD_ARGUMENT,
                          "a locale's indices of this domain have gaps, so they are no range or box. Go over them "
                          "with for or forall, or take their bounds().");
    }
    return all;
  }

  // It gives an index at rank 1, and otherwise a point. Those of one tile come in row-major order.
  class iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = std::conditional_t<R == 1, index_t, point<R>>;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = value_type;

    iterator() = default;
    explicit iterator(const owned_indices& of) {
      corbel_share* opened = nullptr;
      detail::check(corbel_share_open(&opened, of.whole_.handle(), of.locale_, nullptr, 0, nullptr));
      share_.reset(opened, corbel_share_close);
      left_ = later_.last = corbel_share_size(opened);
      take_chunk();
    }

    value_type operator*() const noexcept {
      if constexpr (R == 1) {
        return at_[0];
      } else {
        return at_;
      }
    }
    iterator& operator++() noexcept {
      --left_;
      if (!step_in_chunk()) take_chunk();
      return *this;
    }
    iterator operator++(int) noexcept {
      iterator before = *this;
      ++*this;
      return before;
    }
    friend bool operator==(const iterator& left, const iterator& right) noexcept { return left.left_ == right.left_; }

   private:
    void take_chunk() noexcept {
      if (corbel_share_next(share_.get(), &later_, &chunk_, nullptr) == 0) return;
      for (std::size_t d = 0; d < R; ++d) at_[d] = chunk_.indices[d].first;
      repeat_ = 0;
    }

    bool step_in_chunk() noexcept {
      const corbel_range run = chunk_.indices[R - 1];
      if (++at_[R - 1] < run.last + repeat_ * chunk_.period) return true;
      repeat_ = (repeat_ + 1) % chunk_.repeats;
      at_[R - 1] = run.first + repeat_ * chunk_.period;
      if (repeat_ != 0) return true;
      for (std::size_t d = R - 1; d-- > 0; at_[d] = chunk_.indices[d].first) {
        if (++at_[d] < chunk_.indices[d].last) return true;
      }
      return false;
    }

    std::shared_ptr<corbel_share> share_;
    corbel_range later_{};
    corbel_chunk chunk_{};
    point<R> at_{};
    index_t repeat_ = 0;
    index_t left_ = 0;
  };
  [[nodiscard]] iterator begin() const { return iterator(*this); }
  [[nodiscard]] iterator end() const noexcept { return {}; }

  [[nodiscard]] constexpr const domain<R>& whole() const noexcept { return whole_; }
  [[nodiscard]] constexpr int locale() const noexcept { return locale_; }

 private:
  domain<R> whole_;
  int locale_;
};

// Whether a loop over the domain may read an array over `other`: that has each of its indices on the same locale.
template <std::size_t R>
[[nodiscard]] bool aligned(const domain<R>& loop, const domain<R>& other) {
  int is_aligned = 0;
  detail::check(corbel_domain_aligned(loop.handle(), other.handle(), &is_aligned));
  return is_aligned != 0;
}

// The same for an array, a ref or a slice.
template <std::size_t R, class Array>
  requires requires(const Array& items) { items.domain(); }
[[nodiscard]] bool aligned(const domain<R>& loop, const Array& items) {
  return corbel::aligned(loop, items.domain());
}

}  // namespace v1
}  // namespace corbel
