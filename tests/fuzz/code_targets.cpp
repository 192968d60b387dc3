// Kernels' texts, and what compilers write: libraries, lists of headers and unwind tables.
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "rt/base/bytes.hpp"
#include "rt/gpu/source/source.hpp"
#include "rt/jit/entry.hpp"
#include "rt/jit/source.hpp"
#include "rt/jit/state.hpp"
#include "rt/telemetry/stack/frame_rule.hpp"
#include "tests/fuzz/target.hpp"

namespace corbel::fuzz {
namespace {

namespace jit = rt::jit;

// The text, the preamble and the type of x's elements, with a ` between them.
std::vector<std::string> kernel_seeds() {
  return {R"((index_t i, auto x, int n, const float k, double& sum) { x(i) = k * x(i - 1) + n; sum += x(i); }``float)",
          R"(([[maybe_unused]] int64_t i, auto x, const int n, auto k, auto& sum) -> void {
  auto& mine = x(i); constexpr int a = 7 / 2 % 3 << 1, b = -a * 0x10 + (1 ? 'c' : 0b1); float t[a + 2][2] = {{1, 2}, 3};
  _Pragma("GCC unroll 2") for (auto& row : t) for (float each : row) mine += each * 0x1p2f; // a comment
  for (int m = 0; m < n and m != 1'000; ++m) { if constexpr (b > 1) { sum = sum + t[m % 2][0]; } else continue; }
  using real = decltype(mine + k); const real* p = &t[1][0]; /* another */ static_assert(sizeof(real) == 4);
  do mine = n ? std::max<float>(pow(k, 2), *p) : static_cast<real>(sizeof t); while (!isnan(mine));
  mine -= std::numeric_limits<float>::max() * std::bit_cast<float>(n) + min({1, 2}) + std::numbers::e_v<float>;
}``float)",
          R"((index_t i, auto x, int n, float k, double& sum) {
  gas::cell c{.b = 2}, d[2]; auto [a, b] = c; std::swap(a, d[0].a); x(i) = c + d[1]; sum += gas::w[n & 1] + half(k);
  switch (gas::side(n)) { case gas::side::left: return; default: gas::grow(c); break; }
}`
namespace gas { struct alignas(8) cell { float a = 1; int b; }; enum class side : char { left, right = 3 };
constexpr float w[] = {1, 2}; typedef cell same;
[[nodiscard]] inline cell operator+(const cell& a, same b) { return {a.a + b.a}; }
inline void grow(cell& c, int by = 2); inline void grow(cell& c, int by) noexcept { c.b *= by; } }
static inline auto half(auto a) -> float { return a / 2; }`gas::cell)"};
}

jit::kernel_form form_in(std::string_view input) {
  const std::string text = take_field(input, '`');
  const std::string preamble = take_field(input, '`');
  const std::string element(input);
  const std::array<corbel_kernel_item, 4> items{{{CORBEL_KERNEL_VIEW, 1, element.c_str(), 4, 0},
                                                 {CORBEL_KERNEL_VALUE, 0, "int", 4, 0},
                                                 {CORBEL_KERNEL_CONSTANT, 0, "float", 4, 0},
                                                 {CORBEL_KERNEL_ACCUMULATOR, 1, "double", 8, 0}}};
  return jit::form_of(
      {sizeof(corbel_kernel_source), text.c_str(), preamble.c_str(), "heat.cpp", 40, 1, items.data(), items.size(), 0});
}

std::vector<std::optional<std::string>> constants() { return {{}, {}, std::string(rt::bytes_of(0.5F)), {}}; }

void read_kernel(std::string_view input) {
  const jit::kernel_form form = form_in(input);
  jit::objection_to_text(form);
  jit::source_of(form, {jit::chunk_shape::rows, constants()}, true);
}

template <int Backend>
void translate_kernel(std::string_view input) {
  ::unsetenv("CORBEL_TEST_CUDA_SOURCES");
  const bool is_checked = input.size() % 2 == 0;
  rt::gpu::source_for(form_in(input),
                      {Backend, true, is_checked, false, false, constants(), {{CORBEL_FLOAT64, CORBEL_ADD}}});
}

std::vector<std::string> entry_seeds() {
  put_file("gas.hpp", "int gas;");
  std::string entry = jit::make_entry("a library", "key", {{"gas.hpp", jit::digest_of("int gas;")}});
  expect(jit::is_current_entry(entry, "key"), "an entry is current");
  return {entry};
}

// With its digest mended, or nothing else would be read.
void read_entry(std::string_view input) {
  constexpr std::size_t digest_and_mark = 32;
  std::string entry = without_slashes(input);
  jit::is_current_entry(entry, "key");
  if (entry.size() < digest_and_mark) return;
  const std::size_t at = entry.size() - digest_and_mark;
  jit::is_current_entry(entry.replace(at, 16, jit::digest_of(entry.substr(0, at))), "key");
}

// A table of two symbols, which serves as the home of both; then their names.
std::vector<std::string> library_seeds() {
  constexpr std::string_view names{"\0__bss\0_ZN3gas5callsE\0", 22};
  constexpr std::size_t symbols_at = sizeof(Elf64_Ehdr) + 2 * sizeof(Elf64_Shdr);
  constexpr std::size_t names_at = symbols_at + 2 * sizeof(Elf64_Sym);
  Elf64_Ehdr header{};
  header.e_shoff = sizeof header;
  header.e_shnum = 2;
  rt::byte_writer file;
  file.value(header).value(Elf64_Shdr{0, SHT_STRTAB, 0, 0, names_at, names.size(), 0, 0, 0, 0});
  file.value(Elf64_Shdr{0, SHT_SYMTAB, SHF_WRITE, 0, symbols_at, 2 * sizeof(Elf64_Sym), 0, 0, 0, 0});
  file.value(Elf64_Sym{1, STT_OBJECT, 0, 1, 0, 4}).value(Elf64_Sym{7, STT_OBJECT, 0, 1, 0, 4}).raw(names);
  expect(jit::objection_to_library(file.view()).value_or("").find("gas::calls") != std::string::npos,
         "the library's variable is found");
  return {file.take()};
}

// No code is here, so only the fuzzer asks for its record.
constexpr std::uintptr_t pretended_function = 0x1000;
constexpr std::uintptr_t pretended_bytes = 0x100;
const void* pretended_record = nullptr;

// A common record and a function's own, each without its length and its first word, and after a byte with the size of
// the first. Each is put just before a page that cannot be read, since no sanitizer watches this parser.
rt::telemetry::frame_rule rule_in(std::string_view input, std::uintptr_t offset) {
  const auto page = static_cast<std::size_t>(::getpagesize());
  static char* const pages = [page] {
    auto* const made =
        static_cast<char*>(::mmap(nullptr, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    expect(::mprotect(made + page, page, PROT_NONE) == 0 && ::mprotect(made + 3 * page, page, PROT_NONE) == 0,
           "the fuzzer can map its pages");
    return made;
  }();
  rt::byte_reader reader(input.substr(0, 1000));
  const std::string_view common = reader.raw(reader.value<std::uint8_t>());
  const auto place = [](std::string_view body, char* end, const char* its_common) {
    char* const start = end - body.size() - 8;
    const std::array words{static_cast<std::uint32_t>(body.size() + 4),
                           static_cast<std::uint32_t>(its_common != nullptr ? start + 4 - its_common : 0)};
    std::memcpy(start, words.data(), sizeof words);
    body.copy(start + 8, body.size());
    return start;
  };
  pretended_record = place(reader.rest(), pages + 3 * page, place(common, pages + page, nullptr));
  return rt::telemetry::read_frame_rule(pretended_function + offset, 0);
}

std::vector<std::string> unwind_seeds() {
  using namespace std::string_literals;
  const std::string plain = "\x0e\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01"s;
  const std::string catching = "\x16\x01zPLR\0\x01\x78\x10\x07\x9b\0\0\0\0\x1b\x1b\x0c\x07\x08\x90\x01"s;
  const std::string range = "\0\0\0\0\0\x01\0\0"s;
  const std::string with_frame_pointer =
      plain + range + "\0\x41\x0e\x10\x86\x02\x43\x0d\x06\x02\x40\x0a\x0c\x07\x08\x41\x0b"s;
#if defined(__x86_64__)
  expect(rule_in(with_frame_pointer, 16).packed() == rt::telemetry::frame_pointer_rule.packed(), "a record is read");
#endif
  return {with_frame_pointer, catching + range + "\x04\0\0\0\0\x45\x10\x06\x02\x76\0\x44\x0f\x03\x76\x78\x06\x2e\x10"s};
}

void read_unwind_record(std::string_view input) {
  for (const std::uintptr_t offset : {1U, 16U, 200U}) rule_in(input, offset);
}

}  // namespace

// In place of the compiler's own search, which exceptions use too.
const void* find_record(void* address, std::array<std::uintptr_t, 3>* bases) asm("_Unwind_Find_FDE");
const void* find_record(void* address, std::array<std::uintptr_t, 3>* bases) {
  static const auto real = reinterpret_cast<decltype(&find_record)>(::dlsym(RTLD_NEXT, "_Unwind_Find_FDE"));
  if (reinterpret_cast<std::uintptr_t>(address) - pretended_function >= pretended_bytes) return real(address, bases);
  bases->back() = pretended_function;
  return pretended_record;
}

std::vector<target> code_targets() {
  return {{"kernel", kernel_seeds, read_kernel, 2},
          {"kernel_for_opencl", kernel_seeds, translate_kernel<CORBEL_OPENCL>, 2},
          {"kernel_for_cuda", kernel_seeds, translate_kernel<CORBEL_CUDA>, 4},
          {"cache_entry", entry_seeds, read_entry},
          {"kernel_library", library_seeds, [](std::string_view input) { jit::objection_to_library(input); }},
          {"make_rule", [] { return std::vector<std::string>{"k.o: k.cpp a\\ b.hpp \\\n c$$.hpp d\\#.hpp\n"}; },
           [](std::string_view input) { jit::prerequisites_of(input); }},
          {"unwind_record", unwind_seeds, read_unwind_record, 1, {"\x03\x01zR"}}};
}

}  // namespace corbel::fuzz
