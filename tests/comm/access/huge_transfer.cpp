// A put and a get of more than 4 GiB, and offsets as long. The caller's buffer is one small file, mapped over and over.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <stdexcept>

#include "tests/comm/remote_block.hpp"

namespace {

using word = std::uint64_t;

// It does not divide 2^32 bytes, so an offset that wraps round lands on other values.
constexpr std::size_t period = (std::size_t{3} << 20U) / sizeof(word);
constexpr std::size_t count = 1367 * period;
static_assert((count - period) * sizeof(word) > UINT32_MAX);

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

// The last period is memory of its own.
std::span<word> map_buffer() {
  constexpr int access = PROT_READ | PROT_WRITE;
  void* const start = ::mmap(nullptr, count * sizeof(word), access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  const int file = ::memfd_create("period", MFD_CLOEXEC);
  require(start != MAP_FAILED && ::ftruncate(file, period * sizeof(word)) == 0, "cannot make the buffer");
  const std::span all(static_cast<word*>(start), count);
  for (std::size_t first = 0; first + period < count; first += period) {
    require(::mmap(&all[first], period * sizeof(word), access, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) !=
                MAP_FAILED,
            "cannot map the buffer");
  }
  return all;
}

bool has_pattern(const word* words) {
  for (std::size_t index = 0; index < count; index += 509) {
    if (words[index] != 1 + index % period) return false;
  }
  return words[count - 1] == period;
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [] {
    const std::span<word> buffer = map_buffer();
    const auto far =
        corbel::on(1, [] { return corbel::to_global(static_cast<word*>(corbel::allocate(count * sizeof(word)))); });
    for (const auto part : {buffer.first(period), buffer.last(period)}) std::iota(part.begin(), part.end(), 1);
    far.put(buffer);
    require(corbel::on(1, [far] { return has_pattern(far.local()); }), "the put is wrong");
    for (const auto part : {buffer.first(period), buffer.last(period)}) std::ranges::fill(part, 0);
    far.get(buffer);
    require(has_pattern(buffer.data()), "the get is wrong");
    constexpr std::int64_t last = count - 1;
    std::array<word, 2> ends{};
    far.get_strided(ends.data(), {{2, 1, last}});
    require(ends == std::array<word, 2>{1, period}, "the strided get is wrong");
    far.put_indexed(std::array<std::int64_t, 2>{last, 0}, ends);
    require(far.get() == period && (far + last).get() == 1, "the indexed put is wrong");

    corbel::on(1, [far] { corbel::deallocate(far.local()); });
  });
}
