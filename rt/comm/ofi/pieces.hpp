// Pieces: the parts of the heap that are registered one by one, and what their owner and its peers say about them.
//
// Where registration is free, a piece is a whole segment, and its key is good for ever. Where it pins pages, a piece is
// small, and the owner counts the keys that it has lent, since it must have all of them back before it may purge:
//
//   borrower                         owner
//   borrow                    -->    registers the piece if it must, and counts one loan
//                             <--    the loan; or "later", while it recalls the piece
//                             <--    recall
//   give back, with a count   -->    once its transfers with that key have ended
//
// Counts make the order of these messages immaterial. A recall that overtakes a loan finds the borrower waiting for
// that loan, and so still using the piece. One that finds nothing has crossed the message that gives it back.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

#include "rt/comm/network.hpp"
#include "rt/comm/ofi/ofi.hpp"

namespace corbel::rt::comm {

inline fabric_transport& fabric() noexcept { return static_cast<fabric_transport&>(*net().way.far); }

// A huge page: pinning any of it makes all of it resident anyway.
constexpr unsigned pinned_piece_bits = 21;
constexpr unsigned whole_segment_bits = 63;

inline unsigned piece_bits() noexcept { return fabric().rules().pins ? pinned_piece_bits : whole_segment_bits; }

struct piece_name {
  std::uint64_t segment;
  std::uint64_t index;

  friend auto operator<=>(const piece_name&, const piece_name&) = default;
};

inline piece_name piece_at(std::uint32_t segment, std::uint64_t offset) noexcept {
  return {segment, offset >> piece_bits()};
}
inline std::uint64_t offset_in_piece(std::uint64_t offset) noexcept {
  return offset & ((std::uint64_t{1} << piece_bits()) - 1);
}
inline std::uint64_t rest_of_piece(std::uint64_t offset) noexcept {
  return (std::uint64_t{1} << piece_bits()) - offset_in_piece(offset);
}

// Each carries a piece_name, and `give_back` then a count.
enum class fabric_verb : std::uint8_t { borrow, recall, give_back };

inline envelope about_a_piece(int peer, fabric_verb verb) noexcept {
  return {peer, message_kind::fabric, static_cast<std::uint8_t>(verb)};
}

// The answer to `borrow`.
struct piece_loan {
  enum : std::uint64_t { no_such_piece, granted, later } verdict = no_such_piece;
  std::uint64_t segment_bytes = 0;
  std::uint64_t key = 0;
  std::uint64_t address = 0;  // of the piece's first byte
};

}  // namespace corbel::rt::comm
