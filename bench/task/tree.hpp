// The binomial tree T3 of the Unbalanced Tree Search benchmark. A node is a SHA-1 digest, and a child is the digest of
// its parent and its number, so the tree's shape is known only by walking it.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace bench::tree {

constexpr std::uint32_t root_children = 2000;
constexpr std::uint32_t inner_children = 8;
constexpr double inner_probability = 0.124875;
constexpr std::uint32_t seed = 42;
constexpr long nodes = 4'112'897;

using node = std::array<std::uint32_t, 5>;

// Of one block, which already holds the padding and the length. Not inlined, so that it is the same code in every
// program and stays out of the recursion's frames.
[[gnu::noinline]] inline node sha1(std::array<std::uint32_t, 16> w) {
  constexpr node initial{0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
  auto [a, b, c, d, e] = initial;
#pragma GCC unroll 80
  for (std::size_t t = 0; t < 80; ++t) {
    if (t >= 16) w[t % 16] = std::rotl(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ w[t % 16], 1);
    const std::uint32_t mixed = t < 20   ? (d ^ (b & (c ^ d))) + 0x5A827999
                                : t < 40 ? (b ^ c ^ d) + 0x6ED9EBA1
                                : t < 60 ? ((b & c) | (d & (b | c))) + 0x8F1BBCDC
                                         : (b ^ c ^ d) + 0xCA62C1D6;
    const std::uint32_t next = std::rotl(a, 5) + mixed + e + w[t % 16];
    e = d;
    d = c;
    c = std::rotl(b, 30);
    b = a;
    a = next;
  }
  return {initial[0] + a, initial[1] + b, initial[2] + c, initial[3] + d, initial[4] + e};
}

constexpr std::uint32_t end_mark = 0x80000000;

inline node root() { return sha1({0, 0, 0, 0, seed, end_mark, 0, 0, 0, 0, 0, 0, 0, 0, 0, 160}); }

inline node child(const node& of, std::uint32_t number) {
  return sha1({of[0], of[1], of[2], of[3], of[4], number, end_mark, 0, 0, 0, 0, 0, 0, 0, 0, 192});
}

inline bool is_inner(const node& at) { return (at[4] & 0x7FFFFFFFU) / 2147483648.0 < inner_probability; }

}  // namespace bench::tree
