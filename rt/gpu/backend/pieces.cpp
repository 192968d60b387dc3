// Each dimension is cut only where a single step of the next slower one is too large.
#include "rt/gpu/backend/pieces.hpp"

#include <algorithm>
#include <cstring>

namespace corbel::rt::gpu {

void for_each_piece(const pitched_copy& whole, std::size_t most_bytes, const copy_visitor& visit) {
  const std::size_t bytes = std::min(whole.row_bytes, most_bytes);
  const std::size_t rows = std::clamp<std::size_t>(most_bytes / whole.row_bytes, 1, whole.rows);
  const std::size_t slices = std::clamp<std::size_t>(most_bytes / (whole.row_bytes * whole.rows), 1, whole.slices);
  for (std::size_t slice = 0; slice < whole.slices; slice += slices) {
    for (std::size_t row = 0; row < whole.rows; row += rows) {
      for (std::size_t byte = 0; byte < whole.row_bytes; byte += bytes) {
        pitched_copy piece = whole;
        piece.row_bytes = std::min(bytes, whole.row_bytes - byte);
        piece.rows = std::min(rows, whole.rows - row);
        piece.slices = std::min(slices, whole.slices - slice);
        for (pitched_copy::end* const end : {&piece.target, &piece.source}) {
          end->offset += slice * end->slice_pitch + row * end->row_pitch + byte;
        }
        visit(piece);
      }
    }
  }
}

void copy_on_host(const pitched_copy& what) noexcept {
  for (std::size_t slice = 0; slice < what.slices; ++slice) {
    for (std::size_t row = 0; row < what.rows; ++row) {
      const auto at = [&](const pitched_copy::end& end) {
        return end.host + end.offset + slice * end.slice_pitch + row * end.row_pitch;
      };
      std::memcpy(at(what.target), at(what.source), what.row_bytes);
    }
  }
}

}  // namespace corbel::rt::gpu
