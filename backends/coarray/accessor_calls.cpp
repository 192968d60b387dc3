// Coindexed references as gfortran 15 and 16 pass them, and the choice of where their accessors run.
#include <corbel/abi/comm.h>
#include <corbel/abi/job.h>
#include <corbel/abi/mapping.h>

#include <array>
#include <cstring>

#include "backends/coarray/accessor.hpp"
#include "backends/coarray/blame.hpp"
#include "backends/coarray/coarray.hpp"
#include "backends/coarray/compiler.hpp"
#include "backends/coarray/component.hpp"
#include "backends/coarray/team.hpp"

namespace corbel::caf {
namespace {

class remote_use {
 public:
  remote_use(accessor_role role, const coarray& of, const descriptor_head* shape, const std::size_t* length, int locale,
             int function, void* extras, std::size_t extra_bytes, corbel_site site)
      : of_(of), site_(site), is_own_(locale == corbel_here()) {
    // A dummy argument's descriptor may show a part of the coarray.
    const auto offset = shape != nullptr
                            ? reinterpret_cast<std::uintptr_t>(shape->data) - reinterpret_cast<std::uintptr_t>(of_.own)
                            : 0;
    offset_ = offset < of_.bytes ? static_cast<std::ptrdiff_t>(offset) : 0;
    block_ = of_.start_on(locale);
    what_ = {.role = role,
             .function = function,
             .start = offset_ != 0 ? corbel_gptr_add(block_, offset_) : block_,
             .shape = shape,
             .is_character = of_.type == type_code::character,
             .coarray_length = length != nullptr ? *length : 0,
             .extras = extras,
             .extra_bytes = extra_bytes};
  }

  // `room` is where a scalar of the expected length may go, or null.
  void get_scalar(parcel& value, std::size_t bytes, bool has_length, void* room) {
    what_.scalar_bytes = bytes;
    what_.has_length = has_length;
    if (holds_components(of_.type) && !is_own_) return run_on_owner(what_, value, site_);
    // The accessor only works out the element's address, which is as far into each image's block.
    run_here(what_, of_.own + offset_, value);
    if (is_own_) return;
    const std::ptrdiff_t offset = static_cast<std::byte*>(value.shape.head.data) - of_.own;
    of_.require_range(offset, value.bytes);
    if (room == nullptr) room = (value.owned = make_buffer(value.bytes, 1)).get();
    check(corbel_get(room, corbel_gptr_add(block_, offset), value.bytes, site_));
    value.shape.head.data = room;
  }

  void get_array(parcel& value) {
    what_.gives_array = true;
    if (run(value)) corbel_count_get(block_, value.bytes, site_);
    const descriptor_head& head = value.shape.head;
    if (is_own_ || !holds_components(head.type) || !has_allocated_components(value.owned.get(), value.bytes)) return;
    refuse("gfortran does not convey the allocated components of an array's elements\n  Get one element at a time.");
  }

  void send(parcel& value) {
    if (run(value)) corbel_count_put(block_, value.bytes, site_);
  }

  bool inquire() {
    const descriptor_head& bounds = of_.bounds();
    if (bounds.rank != 0) what_.shape = &bounds;
    what_.is_by_pointer = bounds.rank == 0 && of_.bytes == of_.element_bytes && has_calls_of_16();
    parcel answer;
    run(answer);
    return answer.length != 0;
  }

  [[nodiscard]] bool is_own() const noexcept { return is_own_; }

 private:
  // True if it ran here, uncounted.
  bool run(parcel& value) {
    void* mapped = nullptr;
    if (is_own_ || !holds_components(of_.type)) check(corbel_map(block_, of_.bytes, &mapped, site_));
    if (mapped != nullptr) {
      run_here(what_, static_cast<std::byte*>(mapped) + offset_, value);
    } else {
      run_on_owner(what_, value, site_);
    }
    return mapped != nullptr;
  }

  const coarray& of_;
  corbel_site site_;
  bool is_own_;
  std::ptrdiff_t offset_;
  corbel_gptr block_;
  accessor_use what_;
};

void take_copy(parcel& value) {
  if (value.owned) return;
  value.owned = make_buffer(value.bytes, 1);
  value.shape.head.data = std::memcpy(value.owned.get(), value.shape.head.data, value.bytes);
}

void deliver_array(parcel& value, descriptor_head& to, bool may_allocate) {
  const descriptor_head& head = value.shape.head;
  if (may_allocate || to.data == nullptr) {
    take_copy(value);
    std::memcpy(&to, &head, head.bytes_of_descriptor());
    to.data = value.owned.release();
  } else if (to.count() != head.count()) {
    refuse("the section has %zu elements, where %zu are expected", head.count(), to.count());
  } else {
    std::memcpy(to.data, head.data, value.bytes);
  }
}

// For a string of deferred length, which the caller has no room for. One expression may hold several.
void* keep_for_a_while(parcel& value) {
  static thread_local std::array<plain_buffer, 32> kept;
  static thread_local std::size_t count = 0;
  take_copy(value);
  return (kept[count++ % kept.size()] = std::move(value.owned)).get();
}

}  // namespace

CAF_ENTRY void _gfortran_caf_get_from_remote(const void* token, const descriptor_head* shape,
                                             const std::size_t* coarray_length, int image, std::size_t bytes, void** to,
                                             std::size_t* to_length, descriptor_head* to_array, bool may_allocate,
                                             int function, void* extras, std::size_t extra_bytes, int* stat,
                                             const void* team_variable, const int* team_number) noexcept {
  const statement what{"a coindexed reference", CAF_CALLER, stat};
  execute(what, [&] {
    parcel value;
    if (is_token_of_extras(token)) [[unlikely]] {
      // If this does not return, `value` owns nothing.
      get_from_extras(token, function, value);
      return deliver_array(value, *to_array, may_allocate);
    }
    const coarray& source = coarray_of(token);
    const blamed_access blame(nullptr, token, what.site);
    const int locale = selected_locale(image, what, team_variable, team_number);
    remote_use use(accessor_role::get, source, shape, coarray_length, locale, function, extras, extra_bytes, what.site);
    const std::size_t expected_length = value.length = to_length != nullptr ? *to_length : 0;
    if (to_array != nullptr) {
      use.get_array(value);
      deliver_array(value, *to_array, may_allocate);
    } else {
      use.get_scalar(value, bytes, to_length != nullptr, to_length == nullptr ? *to : nullptr);
      if (value.length != expected_length) {
        *to = keep_for_a_while(value);
      } else if (value.shape.head.data != *to) {
        std::memcpy(*to, value.shape.head.data, value.bytes);
        if (to_length == nullptr && components_are_in_use()) {
          copy_components(static_cast<std::byte*>(*to), value.bytes, locale, what.site);
        }
      }
    }
    if (to_length != nullptr) *to_length = value.length;
  });
}

CAF_ENTRY void _gfortran_caf_send_to_remote(const void* token, const descriptor_head* shape,
                                            const std::size_t* coarray_length, int image, std::size_t bytes, void* from,
                                            const std::size_t* from_length, const descriptor_head* from_array,
                                            int function, void* extras, std::size_t extra_bytes, int* stat,
                                            const void* team_variable, const int* team_number) noexcept {
  const statement what{"a coindexed assignment", CAF_CALLER, stat};
  const blamed_access blame(token, nullptr, what.site);
  execute(what, [&] {
    const coarray& target = coarray_of(token);
    const int locale = selected_locale(image, what, team_variable, team_number);
    remote_use use(accessor_role::send, target, shape, coarray_length, locale, function, extras, extra_bytes,
                   what.site);
    parcel value;
    descriptor_head& head = value.shape.head;
    value.length = from_length != nullptr ? *from_length : 0;
    if (from_array == nullptr) {
      head.data = from;
      value.bytes = from_length != nullptr ? bytes * value.length : bytes;
    } else {
      std::memcpy(&value.shape, from_array, from_array->bytes_of_descriptor());
      head.make_dense();
      value.bytes = head.count() * head.element_bytes;
      if (!from_array->is_dense()) {
        head.data = (value.owned = make_buffer(value.bytes, 1)).get();
        section(*from_array, 0).read(head.data, what.site);
      }
    }
    // The accessor takes it that its two sides do not overlap.
    if (use.is_own() && from_array != nullptr && value.bytes != 0) take_copy(value);
    use.send(value);
  });
}

CAF_ENTRY void _gfortran_caf_transfer_between_remotes(
    const void* to_token, const descriptor_head* to_shape, const std::size_t* to_length, int to_image, int to_function,
    void* to_extras, std::size_t to_extra_bytes, const void* from_token, const descriptor_head* from_shape,
    const std::size_t* from_length, int from_image, int from_function, void* from_extras, std::size_t from_extra_bytes,
    std::size_t bytes, bool is_scalar, int* to_stat, int* from_stat, const void* to_team, const int* to_team_number,
    const void* from_team, const int* from_team_number) noexcept {
  const corbel_site site = CAF_CALLER;
  const statement reading{"a coindexed reference", site, from_stat};
  const statement writing{"a coindexed assignment", site, to_stat};
  const blamed_access blame(to_token, from_token, site);
  parcel value;
  bool has_value = false;
  execute(reading, [&] {
    // gfortran 15 leaves out the last two arguments.
    const bool has_team = (from_team != nullptr || from_team_number != nullptr) && has_calls_of_16();
    const int locale = has_team ? selected_locale(from_image, reading, from_team, from_team_number)
                                : selected_locale(from_image, reading);
    remote_use use(accessor_role::get, coarray_of(from_token), from_shape, from_length, locale, from_function,
                   from_extras, from_extra_bytes, site);
    value.length = from_length != nullptr ? *from_length : 0;
    is_scalar ? use.get_scalar(value, bytes, from_length != nullptr, nullptr) : use.get_array(value);
    take_copy(value);
    has_value = true;
  });
  if (!has_value) return;
  execute(writing, [&] {
    const int locale = selected_locale(to_image, writing, to_team, to_team_number);
    remote_use(accessor_role::send, coarray_of(to_token), to_shape, to_length, locale, to_function, to_extras,
               to_extra_bytes, site)
        .send(value);
  });
}

CAF_ENTRY std::int32_t _gfortran_caf_is_present_on_remote(const void* token, int image, int function, void* extras,
                                                          std::size_t extra_bytes) noexcept {
  const statement what{"ALLOCATED", CAF_CALLER};
  bool is_present = false;
  if (token == nullptr) return 0;
  execute(what, [&] {
    const int locale = selected_locale(image, what);
    is_present = remote_use(accessor_role::inquire, coarray_of(token), nullptr, nullptr, locale, function, extras,
                            extra_bytes, what.site)
                     .inquire();
  });
  return is_present ? 1 : 0;
}

}  // namespace corbel::caf
