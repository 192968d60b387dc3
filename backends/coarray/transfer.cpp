// Coindexed assignments as gfortran 12 to 14 pass them: an offset into the coarray, and a descriptor for the shape.
#include <corbel/abi/comm.h>
#include <corbel/abi/mapping.h>

#include <cstring>

#include "backends/coarray/blame.hpp"
#include "backends/coarray/coarray.hpp"
#include "backends/coarray/section.hpp"
#include "backends/coarray/team.hpp"

namespace corbel::caf {
namespace {

// One for each dimension of the coarray, if any has a vector subscript. The descriptor then shows the whole array.
struct subscript {
  std::size_t count;  // 0 for a triplet, and alas for an empty vector
  union {
    struct {
      const void* values;
      int kind;
    } vector;
    struct {
      std::ptrdiff_t first, last, step;
    } triplet;
  };
};

struct coindexed {
  const coarray& of;
  std::ptrdiff_t offset;
  int locale;
  const descriptor_head& shape;
  const subscript* subscripts;
  int kind;
};

// Read as a triplet, an empty vector has an address for its first subscript and a kind for its last.
bool has_empty_vector(const coindexed& side) noexcept {
  bool has_vector = false;
  for (int d = 0; d < side.shape.rank; ++d) {
    const subscript& each = side.subscripts[d];
    has_vector = has_vector || each.count != 0;
    const auto index = static_cast<std::size_t>(each.triplet.first - side.shape.dimensions()[d].lower);
    const bool has_kind =
        each.vector.kind > 0 && each.vector.kind <= 16 && (each.vector.kind & (each.vector.kind - 1)) == 0;
    if (each.count == 0 && has_kind && index > side.of.bytes &&
        (each.triplet.first == 0 || each.triplet.first > INT32_MAX)) {
      return true;
    }
  }
  return !has_vector;
}

void add_subscripts(section& made, const coindexed& side) {
  if (has_empty_vector(side)) return made.add_range(0, 0);
  for (int d = 0; d < side.shape.rank; ++d) {
    const subscript& each = side.subscripts[d];
    const dimension& bounds = side.shape.dimensions()[d];
    const std::ptrdiff_t stride = bounds.stride * static_cast<std::ptrdiff_t>(side.shape.element_bytes);
    if (each.count != 0) {
      made.add_vector(each.vector.values, each.vector.kind, each.count, bounds.lower, stride);
    } else {
      made.add_triplet(each.triplet.first, each.triplet.last, each.triplet.step, bounds.lower, stride);
    }
  }
}

section remote_section(const coindexed& side) {
  const descriptor_head& shape = side.shape;
  require_whole_elements(shape);
  // For a complex scalar, gfortran takes the offset of a temporary.
  const bool is_whole_complex = shape.type == type_code::complex && shape.element_bytes == side.of.bytes;
  const std::ptrdiff_t offset = is_whole_complex ? 0 : side.offset;
  if (shape.type == type_code::character && side.of.type == shape.type && shape.element_bytes != 0 &&
      shape.element_bytes == side.of.element_bytes && static_cast<std::size_t>(offset) % shape.element_bytes != 0) {
    refuse("gfortran does not say where a coindexed substring ends\n  Transfer the whole string.");
  }
  // The offset of a temporary, into which gfortran has gathered this image's elements. A wrong subscript is nearer.
  constexpr std::ptrdiff_t far = std::ptrdiff_t{1} << 36U;
  if (shape.rank != 0 && shape.count() != 0 && (offset > far || offset < -far) && !side.of.holds(offset, 0)) {
    refuse(
        "the access is far outside the coarray, as gfortran makes it for a vector subscript within an expression\n"
        "  Assign the reference alone to an array first, as in b = a(v)[2].");
  }
  const corbel_gptr block = side.of.start_on(side.locale);
  section made(corbel_gptr_add(block, offset), {shape.type, side.kind, shape.element_bytes});
  side.subscripts != nullptr ? add_subscripts(made, side) : made.add_dimensions_of(shape);
  if (made.count() != 0) {
    const section::extent covered = made.covered();
    side.of.require_range(corbel_gptr_distance(block, made.start) + covered.offset, covered.bytes);
  }
  return made;
}

// The common case, which is one put or get.
[[gnu::always_inline]] inline bool is_plain_scalar(const descriptor_head& remote, const descriptor_head& local,
                                                   int one_kind, int other_kind) noexcept {
  return (remote.rank | local.rank) == 0 && remote.type == local.type && remote.type < type_code::complex &&
         one_kind == other_kind;
}

// For an access that has nothing wrong with it. After false, the general path does it again, and has the message.
template <class Transfer>
[[gnu::always_inline]] inline bool try_quickly(const void* token, std::ptrdiff_t offset, int image, std::size_t bytes,
                                               Transfer transfer) noexcept {
  if (reinterpret_cast<std::intptr_t>(token) <= 0) return false;
  const coarray& of = *static_cast<const coarray*>(token);
  const std::vector<int>& locales = innermost_team->locales;
  const auto rank = static_cast<std::size_t>(image) - 1;
  if (rank >= locales.size() || !of.all_have_it || !of.holds(offset, bytes)) return false;
  return transfer(corbel_gptr_add(of.by_locale[static_cast<std::size_t>(locales[rank])], offset)) == CORBEL_OK;
}

// Fortran orders a put only at the next image control statement or SYNC MEMORY. So within a host it is a plain store,
// and the image goes on while the cache line travels.
[[gnu::always_inline]] inline corbel_status put_scalar(corbel_gptr at, const void* value, std::size_t bytes,
                                                       corbel_site site) noexcept {
  void* mapped = nullptr;
  if ((bytes != 4 && bytes != 8) || corbel_map(at, bytes, &mapped, site) != CORBEL_OK || mapped == nullptr) {
    return corbel_put(at, value, bytes, site);
  }
  bytes == 8 ? std::memmove(mapped, value, 8) : std::memmove(mapped, value, 4);
  corbel_count_put(at, bytes, site);
  return CORBEL_OK;
}

[[gnu::noinline]] void send_any(const void* token, std::ptrdiff_t offset, int image, const descriptor_head& to,
                                const subscript* subscripts, const descriptor_head& from, int to_kind, int from_kind,
                                int* stat, const void* team_variable, corbel_site site) noexcept {
  const statement what{"a coindexed assignment", site, stat};
  execute(what, [&] {
    const coindexed target{coarray_of(token), offset, selected_locale(image, what, team_variable), to,
                           subscripts,        to_kind};
    assign(remote_section(target), local_operand(from, from_kind), site);
  });
}

[[gnu::noinline]] void get_any(const void* token, std::ptrdiff_t offset, int image, const descriptor_head& from,
                               const subscript* subscripts, descriptor_head& to, int from_kind, int to_kind, int* stat,
                               corbel_site site) noexcept {
  const statement what{"a coindexed reference", site, stat};
  execute(what, [&] {
    const coindexed source{coarray_of(token), offset, selected_locale(image, what), from, subscripts, from_kind};
    const section from_there = remote_section(source);
    // gfortran leaves it to the library to allocate a component that is the variable. An empty temporary is null too.
    if (to.data == nullptr && to.rank != 0 && (from_there.count() != 0 || to.count() != 0)) {
      if (to.rank != from_there.rank()) refuse("the local array is not allocated\n  Allocate it first.");
      give_shape(to, from_there, {to.type, to_kind, to.element_bytes});
      to.data = make_buffer(from_there.count(), to.element_bytes).release();
    }
    assign(local_operand(to, to_kind), from_there, site);
  });
}

}  // namespace

CAF_ENTRY void _gfortran_caf_send(const void* token, std::ptrdiff_t offset, int image, const descriptor_head* to,
                                  const subscript* subscripts, const descriptor_head* from, int to_kind, int from_kind,
                                  bool /*may_overlap*/, int* stat, const void* team_variable) noexcept {
  const corbel_site site = CAF_CALLER;
  const blamed_access blame(token, nullptr, site);
  const auto put = [&](corbel_gptr at) { return put_scalar(at, from->data, to->element_bytes, site); };
  if (stat == nullptr && team_variable == nullptr && is_plain_scalar(*to, *from, to_kind, from_kind) &&
      try_quickly(token, offset, image, to->element_bytes, put)) [[likely]] {
    return;
  }
  send_any(token, offset, image, *to, subscripts, *from, to_kind, from_kind, stat, team_variable, site);
}

CAF_ENTRY void _gfortran_caf_get(const void* token, std::ptrdiff_t offset, int image, const descriptor_head* from,
                                 const subscript* subscripts, descriptor_head* to, int from_kind, int to_kind,
                                 bool /*may_overlap*/, int* stat) noexcept {
  const corbel_site site = CAF_CALLER;
  const blamed_access blame(nullptr, token, site);
  const auto get = [&](corbel_gptr at) { return corbel_get(to->data, at, to->element_bytes, site); };
  if (stat == nullptr && is_plain_scalar(*from, *to, to_kind, from_kind) &&
      try_quickly(token, offset, image, to->element_bytes, get)) [[likely]] {
    return;
  }
  get_any(token, offset, image, *from, subscripts, *to, from_kind, to_kind, stat, site);
}

CAF_ENTRY void _gfortran_caf_sendget(const void* to_token, std::ptrdiff_t to_offset, int to_image,
                                     const descriptor_head* to, const subscript* to_subscripts, const void* from_token,
                                     std::ptrdiff_t from_offset, int from_image, const descriptor_head* from,
                                     const subscript* from_subscripts, int to_kind, int from_kind, bool /*may_overlap*/,
                                     int* stat) noexcept {
  const statement what{"a coindexed assignment", CAF_CALLER, stat};
  const blamed_access blame(to_token, from_token, what.site);
  execute(what, [&] {
    const coindexed target{coarray_of(to_token), to_offset, selected_locale(to_image, what), *to,
                           to_subscripts,        to_kind};
    const coindexed source{coarray_of(from_token), from_offset, selected_locale(from_image, what), *from,
                           from_subscripts,        from_kind};
    assign(remote_section(target), remote_section(source), what.site);
  });
}

}  // namespace corbel::caf
