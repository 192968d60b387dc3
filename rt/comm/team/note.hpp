// What a member brings to a meeting, and how the notes of all become one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "rt/base/bytes.hpp"
#include "rt/comm/team/combiner.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm::teams {

enum class call_kind : std::uint8_t {
  barrier,
  broadcast,
  reduce,
  all_reduce,
  inclusive_scan,
  exclusive_scan,
  gather,
  all_gather,
  all_to_all,
  make,
  split,
  free,
  allocate,
  deallocate
};

// All that the members of one call must agree on. It has no padding.
struct signature {
  call_kind kind = call_kind::barrier;
  std::uint8_t type = 0;  // zero with the program's function
  std::uint8_t op = 0;
  std::uint8_t commutative = 0;
  std::int32_t root = 0;
  std::uint64_t bytes = 0;
  std::uint64_t detail = 0;  // an element's size, a handle, or the hash of a list

  bool operator==(const signature& other) const noexcept { return std::memcmp(this, &other, sizeof other) == 0; }
};

// Of two verdicts the later one here stands. The two that blame a pair of members have the second's header as payload.
enum class verdict : std::uint8_t {
  agreed,
  calls_differ,
  sizes_differ,
  function_failed,
  no_memory,
  bad_argument,
  abandoned,
  failed,
  finalizing,
  stopped
};

struct note_header {
  signature call;
  // The member that the verdict is about, and a site as that locale numbers it.
  std::uint16_t locale = 0;
  telemetry::site_id site = telemetry::unknown_site;
  std::uint16_t payload_bytes = 0;
  verdict outcome = verdict::agreed;
  std::uint8_t unused = 0;
};
static_assert(sizeof(note_header) == 32);

// Only the first `payload_bytes` of the payload have a value.
struct note : note_header {
  static constexpr std::size_t capacity = 464;

  explicit note(const note_header& header) noexcept : note_header(header) {}
  note(const note&) = delete;
  ~note() = default;

  note& operator=(const note& other) noexcept {
    static_cast<note_header&>(*this) = static_cast<const note_header&>(other);
    set_payload(other.payload.data(), other.payload_bytes);
    return *this;
  }

  void set_payload(const void* data, std::size_t bytes) noexcept {
    payload_bytes = static_cast<std::uint16_t>(bytes);
    copy_small(payload.data(), data, bytes);
  }
  void copy_payload_to(void* target, std::size_t bytes) const noexcept { copy_small(target, payload.data(), bytes); }

  template <class T>
  [[nodiscard]] T payload_as() const noexcept {
    T value;
    copy_payload_to(&value, sizeof value);
    return value;
  }

  // As it travels.
  [[nodiscard]] std::string_view used_bytes() const noexcept {
    return {reinterpret_cast<const char*>(this), sizeof(note_header) + payload_bytes};
  }

  alignas(16) std::array<std::byte, capacity> payload;

 private:
  // A call in the middle of a note's stores would give a spinning reader the time to take the cache line back.
  static void copy_small(void* target, const void* source, std::size_t bytes) noexcept {
    if (bytes == 8) {
      std::memcpy(target, source, 8);
    } else if (bytes != 0) {
      std::memmove(target, source, bytes);
    }
  }
};

// What one member knows about combining payloads: `how` is for the call that it makes itself, and may be null.
struct fold_rule {
  signature call;
  combiner* how = nullptr;
  telemetry::site_id site = telemetry::unknown_site;
};

// `left` stands for the members before those of `right`, and afterwards for both. An empty payload adds nothing.
// A failure of the program's function stays in the combiner: others may fold the same notes and succeed.
void fold(note& left, const note& right, const fold_rule& rule) noexcept;

}  // namespace corbel::rt::comm::teams
