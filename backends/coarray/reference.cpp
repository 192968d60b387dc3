// Coindexed assignments that gfortran 12 to 14 pass as a chain of components and subscripts. The caller follows the
// chain, and reads each pointer and descriptor on the way from the other image. What remains is one section.
#include <corbel/abi/comm.h>
#include <corbel/abi/job.h>

#include <algorithm>
#include <cstring>

#include "backends/coarray/blame.hpp"
#include "backends/coarray/coarray.hpp"
#include "backends/coarray/component.hpp"
#include "backends/coarray/section.hpp"
#include "backends/coarray/team.hpp"

namespace corbel::caf {
namespace {

enum class link_kind { component, described_array, static_array };
enum class subscript_kind : unsigned char { end, vector, all, range, single, from_first, up_to_last };

struct chain_link {
  struct triplet {
    std::ptrdiff_t first, last, step;  // for a static array, these count elements from its first
  };
  struct vector {
    const void* values;
    std::size_t count;
    int kind;
  };
  union subscripts {
    triplet range;
    vector list;
  };

  const chain_link* next;
  link_kind kind;
  std::size_t item_bytes;
  union {
    struct {
      std::ptrdiff_t offset;
      std::ptrdiff_t token_offset;  // 0 unless it is allocatable or a pointer
    } component;
    struct {
      subscript_kind kinds[max_rank];
      int type;
      subscripts of[max_rank];
    } array;
  };

  [[nodiscard]] int rank() const noexcept {
    return static_cast<int>(std::ranges::find(array.kinds, subscript_kind::end) - array.kinds);
  }
  [[nodiscard]] bool is_whole_array() const noexcept {
    return std::all_of(array.kinds, array.kinds + rank(), [](auto each) { return each == subscript_kind::all; });
  }
};

class chain_walk {
 public:
  chain_walk(const void* token, int locale, type_code type, int kind, corbel_site site)
      : of_(coarray_of(token)),
        locale_(locale),
        site_(site),
        found_(of_.start_on(locale), {type, kind, of_.element_bytes}) {}

  // False if it met a component that is not allocated or associated.
  bool follow(const chain_link* link) {
    for (bool is_first = true; link != nullptr; link = link->next, is_first = false) {
      found_.format.bytes = link->item_bytes;
      if (link->kind == link_kind::component) {
        if (!enter_component(*link)) return false;
      } else if (link->kind == link_kind::static_array) {
        subscript_static(*link);
      } else if (is_first) {
        subscript_described(*link, of_.bounds().rank != 0 ? of_.bounds() : refuse_unknown_bounds());
      } else if (!enter_array(*link)) {
        return false;
      }
    }
    return true;
  }

  const section& follow_to_data(const chain_link* link) {
    if (!follow(link)) refuse_unallocated();
    return checked();
  }

  // For the variable of an assignment. A whole array or a scalar of this image's is allocated to fit the expression.
  const section& follow_to_variable(const chain_link* link, const section& expression, bool may_allocate) {
    fit_to_ = may_allocate && locale_ == corbel_here() ? &expression : nullptr;
    return follow_to_data(link);
  }

 private:
  [[noreturn]] static const descriptor_head& refuse_unknown_bounds() {
    refuse("gfortran does not convey the bounds of this dummy coarray\n  Give it an explicit shape.");
  }

  [[noreturn]] void refuse_unallocated() const {
    refuse("a component is not allocated or associated on image %d of the initial team", locale_ + 1);
  }

  const section& checked() const {
    if (found_.format.type == type_code::character && found_.format.bytes == 0 && has_left_) {
      refuse("gfortran does not convey the length of a component of deferred length\n  Give it a fixed length.");
    }
    if (!has_left_ && found_.count() != 0) {
      const section::extent covered = found_.covered();
      of_.require_range(corbel_gptr_distance(of_.start_on(locale_), found_.start) + covered.offset, covered.bytes);
    }
    return found_;
  }

  void read(void* into, std::size_t bytes) const {
    if (!has_left_) of_.require_range(corbel_gptr_distance(of_.start_on(locale_), found_.start), bytes);
    check(corbel_get(into, found_.start, bytes, site_));
  }

  bool leave_for(const void* address) noexcept {
    found_.start = corbel_gptr_on(locale_, reinterpret_cast<std::uintptr_t>(address));
    has_left_ = true;
    return address != nullptr;
  }

  // Of the last component, on this image.
  void** token_slot() const noexcept {
    return reinterpret_cast<void**>(static_cast<std::byte*>(corbel_gptr_local(found_.start)) + token_distance_);
  }

  bool enter_component(const chain_link& link) {
    found_.start = corbel_gptr_add(found_.start, link.component.offset);
    token_distance_ = link.component.token_offset - link.component.offset;
    const bool is_described = link.next != nullptr && link.next->kind == link_kind::described_array;
    if (link.component.token_offset == 0 || is_described) return true;
    void* address = nullptr;
    read(&address, sizeof address);
    if (address == nullptr && fit_to_ != nullptr && link.next == nullptr) {
      descriptor_head scalar{};
      allocate_component(link.item_bytes, token_slot(), scalar);
      std::memcpy(corbel_gptr_local(found_.start), &scalar.data, sizeof address);
      address = scalar.data;
    }
    return leave_for(address);
  }

  bool enter_array(const chain_link& link) {
    if (fit_to_ != nullptr && link.next == nullptr && link.is_whole_array() && fit_to_->rank() == link.rank()) {
      refit(*static_cast<descriptor_head*>(corbel_gptr_local(found_.start)));
    }
    full_descriptor shape;
    read(&shape, sizeof shape.head + static_cast<std::size_t>(link.rank()) * sizeof(dimension));
    if (!leave_for(shape.head.data)) return false;
    if (link.item_bytes == 0) found_.format.bytes = shape.head.element_bytes;
    subscript_described(link, shape.head);
    return true;
  }

  void refit(descriptor_head& own) {
    if (has_shape_of(own, *fit_to_)) return;
    replaced_.reset(static_cast<std::byte*>(own.data));
    own.data = nullptr;
    give_shape(own, *fit_to_, found_.format);
    allocate_component(own.count() * own.element_bytes, token_slot(), own);
  }

  void subscript_static(const chain_link& link) {
    const auto unit = static_cast<std::ptrdiff_t>(link.item_bytes);
    for (int d = 0; d < link.rank(); ++d) {
      const chain_link::triplet& range = link.array.of[d].range;
      if (link.array.kinds[d] == subscript_kind::single) {
        found_.start = corbel_gptr_add(found_.start, range.first * unit);
      } else {
        found_.add_triplet(range.first, range.last, range.step, 0, unit);
      }
    }
  }

  void subscript_described(const chain_link& link, const descriptor_head& shape) {
    using enum subscript_kind;
    const std::ptrdiff_t unit = std::max(shape.span, static_cast<std::ptrdiff_t>(found_.format.bytes));
    bool is_outside = false;
    for (int d = 0; d < link.rank(); ++d) {
      const subscript_kind kind = link.array.kinds[d];
      const chain_link::triplet* const given = &link.array.of[d].range;
      const chain_link::vector* const list = &link.array.of[d].list;
      const dimension& bounds = shape.dimensions()[d];
      const std::ptrdiff_t stride = bounds.stride * unit;
      const auto note = [&](std::ptrdiff_t index) { is_outside |= index < bounds.lower || index > bounds.upper; };
      if (kind == single) {
        note(given->first);
        found_.start = corbel_gptr_add(found_.start, (given->first - bounds.lower) * stride);
      } else if (kind == vector) {
        found_.add_vector(list->values, list->kind, list->count, bounds.lower, stride);
        for (std::size_t i = 0; i < list->count; ++i) note(integer_at(list->values, list->kind, i));
      } else {
        const std::ptrdiff_t first = kind == range || kind == from_first ? given->first : bounds.lower;
        const std::ptrdiff_t last = kind == range || kind == up_to_last ? given->last : bounds.upper;
        found_.add_triplet(first, last, given->step, bounds.lower, stride);
        note(first);
        note(first + (static_cast<std::ptrdiff_t>(found_.count_along(found_.rank() - 1)) - 1) * given->step);
      }
    }
    if (is_outside && found_.count() != 0) {
      refuse("a subscript is outside the bounds that the array has on image %d of the initial team", locale_ + 1);
    }
  }

  const coarray& of_;
  int locale_;
  corbel_site site_;
  section found_;
  bool has_left_ = false;  // the coarray's own block, for a component's
  std::ptrdiff_t token_distance_ = 0;
  const section* fit_to_ = nullptr;
  plain_buffer replaced_;  // kept to the end, since the expression may read it
};

}  // namespace

CAF_ENTRY void _gfortran_caf_get_by_ref(const void* token, int image, descriptor_head* to, const chain_link* chain,
                                        int to_kind, int from_kind, bool /*may_overlap*/, bool may_allocate, int* stat,
                                        int from_type) noexcept {
  const statement what{"a coindexed reference", CAF_CALLER, stat};
  const blamed_access blame(nullptr, token, what.site);
  execute(what, [&] {
    chain_walk walk(token, selected_locale(image, what), static_cast<type_code>(from_type), from_kind, what.site);
    const section& from = walk.follow_to_data(chain);
    if (!may_allocate || from.rank() == 0 || has_shape_of(*to, from)) {
      return assign(local_operand(*to, to_kind), from, what.site);
    }
    // The old array is freed last, since the expression may read it.
    const plain_buffer old(static_cast<std::byte*>(to->data));
    to->data = nullptr;
    const bool lacks_length = to->type == type_code::character && to->element_bytes == 0;
    give_shape(*to, from, {to->type, to_kind, lacks_length ? from.format.bytes : to->element_bytes});
    to->data = make_buffer(from.count(), to->element_bytes).release();
    assign(section(*to, to_kind), from, what.site);
  });
}

CAF_ENTRY void _gfortran_caf_send_by_ref(const void* token, int image, const descriptor_head* from,
                                         const chain_link* chain, int to_kind, int from_kind, bool /*may_overlap*/,
                                         bool may_allocate, int* stat, int to_type) noexcept {
  const statement what{"a coindexed assignment", CAF_CALLER, stat};
  const blamed_access blame(token, nullptr, what.site);
  execute(what, [&] {
    const section source = local_operand(*from, from_kind);
    chain_walk walk(token, selected_locale(image, what), static_cast<type_code>(to_type), to_kind, what.site);
    assign(walk.follow_to_variable(chain, source, may_allocate), source, what.site);
  });
}

CAF_ENTRY void _gfortran_caf_sendget_by_ref(const void* to_token, int to_image, const chain_link* to_chain,
                                            const void* from_token, int from_image, const chain_link* from_chain,
                                            int to_kind, int from_kind, bool /*may_overlap*/, int* stat,
                                            int* /*the same stat*/, int to_type, int from_type) noexcept {
  const statement what{"a coindexed assignment", CAF_CALLER, stat};
  const blamed_access blame(to_token, from_token, what.site);
  execute(what, [&] {
    chain_walk from(from_token, selected_locale(from_image, what), static_cast<type_code>(from_type), from_kind,
                    what.site);
    chain_walk to(to_token, selected_locale(to_image, what), static_cast<type_code>(to_type), to_kind, what.site);
    const section& source = from.follow_to_data(from_chain);
    assign(to.follow_to_variable(to_chain, source, true), source, what.site);
  });
}

CAF_ENTRY int _gfortran_caf_is_present(const void* token, int image, const chain_link* chain) noexcept {
  const statement what{"ALLOCATED", CAF_CALLER};
  bool is_present = false;
  execute(what, [&] {
    is_present = token != nullptr && chain_walk(token, selected_locale(image, what), {}, 0, what.site).follow(chain);
  });
  return is_present ? 1 : 0;
}

}  // namespace corbel::caf
