// The collective subroutines.
//
// gfortran passes their ERRMSG= by value if its length is constant, so it cannot be set. The string then takes none,
// one or two registers, and the arguments after it move.
#include "backends/coarray/operations.hpp"
#include "backends/coarray/section.hpp"
#include "backends/coarray/team.hpp"

namespace corbel::caf {
namespace {

// One of the three words is the length of a character argument, and none before it is likely to look like one.
int character_kind(const descriptor_head& data, std::size_t errmsg, std::size_t length,
                   std::size_t errmsg_length) noexcept {
  if (data.type != type_code::character) return 0;
  for (const std::size_t word : {errmsg, length, errmsg_length}) {
    const std::size_t candidate = static_cast<std::uint32_t>(word);
    if (candidate == data.element_bytes) return 1;
    if (4 * candidate == data.element_bytes) return 4;
  }
  return 1;
}

// Calls `body(address, count)` with the elements one after the other.
template <class Body>
void with_elements(const descriptor_head& data, bool keeps_result, corbel_site site, Body body) {
  if (data.is_dense()) return body(data.data, data.count());
  const section scattered(data, 0);
  plain_buffer packed;
  try {
    packed = make_buffer(data.count(), data.element_bytes);
  } catch (...) {
    refuse_own_shortage();
  }
  scattered.read(packed.get(), site);
  body(packed.get(), data.count());
  if (keeps_result) scattered.write(packed.get(), site);
}

// For a string in a type with allocatable components, gfortran describes an array of one string, which is in truth
// the string's own descriptor, beside the first on the stack. Gives that, or null. The look may pass the end of a real
// string on the stack, which does no harm.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] const descriptor_head* wrapped_string(
    const descriptor_head& outer) noexcept {
  constexpr std::uintptr_t nearby = 1U << 20U;
  const auto address = reinterpret_cast<std::uintptr_t>(outer.data);
  if (outer.type != type_code::character || outer.count() != 1 || address % alignof(descriptor_head) != 0 ||
      address - reinterpret_cast<std::uintptr_t>(&outer) + nearby > 2 * nearby) {
    return nullptr;
  }
  const auto* const inner = static_cast<const descriptor_head*>(outer.data);
  const bool matches = inner->element_bytes == outer.element_bytes && inner->version == 0 && inner->rank == 0 &&
                       inner->type == type_code::character;
  return matches ? inner : nullptr;
}

// `image` is 0 if all get the result.
template <class Choose>
void reduce(const statement& what, const descriptor_head& data, int image, Choose choose) noexcept {
  const team& among = current_team();
  execute(what, [&] {
    if (image != 0) static_cast<void>(among.locale_of(image));
    if (among.size() == 1) return;
    if (data.element_bytes == 0) return among.barrier(what.site);
    const corbel_reduction how = choose();
    with_elements(data, image == 0 || image == among.own_index, what.site, [&](void* values, std::size_t count) {
      among.check(image == 0 ? corbel_team_all_reduce(among.handle, values, values, count, &how, what.site)
                             : corbel_team_reduce(among.handle, values, values, count, &how, image - 1, what.site),
                  what.site);
    });
  });
}

void reduce_by(corbel_op op, const statement& what, const descriptor_head& data, int kind, int image) noexcept {
  operation of{{data.type, kind, data.element_bytes}, {}};
  reduce(what, data, image, [&] { return built_in_reduction(op, of); });
}

}  // namespace

CAF_ENTRY void _gfortran_caf_co_sum(const descriptor_head* data, int image, int* stat) noexcept {
  reduce_by(CORBEL_ADD, {"CO_SUM", CAF_CALLER, stat}, *data, 0, image);
}

CAF_ENTRY void _gfortran_caf_co_min(const descriptor_head* data, int image, int* stat, std::size_t errmsg,
                                    std::size_t length, std::size_t errmsg_length) noexcept {
  reduce_by(CORBEL_MIN, {"CO_MIN", CAF_CALLER, stat}, *data, character_kind(*data, errmsg, length, errmsg_length),
            image);
}

CAF_ENTRY void _gfortran_caf_co_max(const descriptor_head* data, int image, int* stat, std::size_t errmsg,
                                    std::size_t length, std::size_t errmsg_length) noexcept {
  reduce_by(CORBEL_MAX, {"CO_MAX", CAF_CALLER, stat}, *data, character_kind(*data, errmsg, length, errmsg_length),
            image);
}

CAF_ENTRY void _gfortran_caf_co_reduce(const descriptor_head* data, void (*function)(), int flags, int image, int* stat,
                                       std::size_t errmsg, std::size_t length, std::size_t errmsg_length) noexcept {
  operation of{{data->type, character_kind(*data, errmsg, length, errmsg_length), data->element_bytes},
               {function, flags}};
  reduce({"CO_REDUCE", CAF_CALLER, stat}, *data, image, [&] { return user_reduction(of); });
}

CAF_ENTRY void _gfortran_caf_co_broadcast(const descriptor_head* data, int image, int* stat) noexcept {
  const team& among = current_team();
  const statement what{"CO_BROADCAST", CAF_CALLER, stat};
  execute(what, [&] {
    static_cast<void>(among.locale_of(image));
    const auto broadcast = [&](void* values, std::size_t count) {
      among.check(corbel_team_broadcast(among.handle, values, count * data->element_bytes, image - 1, what.site),
                  what.site);
    };
    // For a type with allocatable components, gfortran makes a call for each component, whether allocated or not. An
    // array's descriptor then looks like this, and has no span.
    if (data->data == nullptr) return broadcast(nullptr, 0);
    const dimension& first = data->dimensions()[0];
    if (stat == nullptr && data->rank == 1 && first.lower == 1 && first.stride == 1) {
      const descriptor_head* const string = wrapped_string(*data);
      if (string == nullptr) return broadcast(data->data, first.count());
      if (string->data != nullptr && string->element_bytes == 0 && among.size() > 1) {
        refuse("gfortran does not convey the length of a component of deferred length\n  Broadcast it by itself.");
      }
      return broadcast(string->data, string->data != nullptr ? 1 : 0);
    }
    with_elements(*data, image != among.own_index, what.site, broadcast);
  });
}

}  // namespace corbel::caf
