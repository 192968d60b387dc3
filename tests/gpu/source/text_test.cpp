// What becomes of a text that a GPU cannot run, or that is not C++ at all.
#include <gmock/gmock.h>

#include <random>
#include <string>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/gpu/source/source.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// The body begins on line 41, and has i, a view x and a value n.
std::string source_with(int backend, const std::string& body, const std::string& preamble = "",
                        const char* element = "float") {
  const std::string text = "(index_t i, auto x, int n) {\n" + body + "\n}";
  const std::array<corbel_kernel_item, 2> items{
      {{CORBEL_KERNEL_VIEW, 1, element, 4, 0}, {CORBEL_KERNEL_VALUE, 0, "int", 4, 0}}};
  source_choices choices;
  choices.backend = backend;
  choices.values.resize(items.size());
  return source_for(jit::form_of({sizeof(corbel_kernel_source), text.c_str(), preamble.c_str(), "heat.cpp", 40, 1,
                                  items.data(), items.size(), 0}),
                    choices);
}

std::string refusal_of(int backend, const std::string& body, const std::string& preamble = "",
                       const char* element = "float") {
  try {
    source_with(backend, body, preamble, element);
  } catch (const failure& problem) {
    EXPECT_EQ(problem.status(), CORBEL_GPU_ERROR);
    return problem.what();
  }
  return "it was taken: " + preamble + body;
}

// These texts are not for NVRTC.
class Text : public testing::Test {
  void SetUp() override { ::unsetenv("CORBEL_TEST_CUDA_SOURCES"); }
};

TEST_F(Text, WhatOpenClLacksIsNamedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> all{
      {"auto f = [](int k) { return k; };", "a lambda"},
      {"std::array<float, 3> t;", "'std::array' is not translated to OpenCL\n  Use a plain array."},
      {"std::complex<float> z;", "'std::complex'"},
      {"throw 1;", "an exception"},
      {"goto end;", "a goto"},
      {"x(i) = *new float;", "an allocation"},
      {"x(i) = conductivity;", "'conductivity' is not declared"},
      {"x(i) = clamp(x(i), 0.0f, 1.0f);", "'clamp' is not declared"},
      {"x(i) = get_global_id(0);", "'get_global_id' is not declared"},
      {"x(i) = sinl(1);", "'sinl' is not declared"},
      {"printf(\"%d\", n);", "a string"},
      {"float t[n];", "the size of an array is not a constant"},
      {"x(i, i) = 0;", "one index for each dimension"},
      {"x(0.5) = 0;", "an index must be a whole number"},
      {"x(i) = x.size();", "there is no member 'size'"},
      {"x(i) = min(n, i);", "the arguments of 'min' differ in type"},
      {"const auto& m = max(x(0), x(1));", "a reference to the result of"},
      {"(n ? x(0) : x(1)) = 2;", "this cannot be changed"},
      {"float t[2]; float* p = t; p = &x(0);", "a pointer moves between"},
      {"float* p;", "'p' has no initialiser"},
      {"x(i) = *reinterpret_cast<float*>(&n);", "reinterpret_cast"},
      {"for (int k : {1, 2}) x(i) += k;", "a range-for"},
      {"if (int k = n) x(i) = k;", "a declaration as a condition"},
      {"using namespace corbel;", "'using namespace'"},
  };
  for (const auto& [body, named] : all) {
    EXPECT_THAT(refusal_of(CORBEL_OPENCL, "x(i) = 0;\n/*\n*/ " + body),
                AllOf(HasSubstr("heat.cpp:43: error: "), HasSubstr(named)));
  }
}

TEST_F(Text, WhatOpenClLacksIsNamedInAPreambleToo) {
  const std::vector<std::pair<std::string, std::string>> all{
      {"template <class T> T f(T a) { return a; }", "a template"},
      {"struct s { int a; int f() const { return a; } };", "a member function"},
      {"struct s { int a; s(int b) : a(b) {} };", "a member function"},
      {"struct s { int a; static int f() { return 1; } };", "a member function"},
      {"struct s { int a; int operator()(int k) { return k; } };", "a member function"},
      {"class s {};", "a class"},
      {"struct s { int a; }; struct t : s { int b; };", "a base class"},
      {"struct s { int a : 3; };", "a bit-field"},
      {"struct s { int* a; };", "the member 'a'"},
      {"struct s {};", "an empty struct"},
      {"struct s { struct { int a; }; int b; };", "a struct without a name"},
      {"struct [[gnu::packed]] s { char a; int b; };", "the attribute 'packed'"},
      {"constexpr int a = 1; struct s { int a, b = a; };", "'a' is not translated to OpenCL as a value"},
      {"union u { int a; };", "a union"},
      {"enum e { big = 1L << 40 };", "'big' does not fit an int"},
      {"void f(int&& k) {}", "an rvalue reference"},
      {"#define TWO 2", "a directive"},
      {"int f(int k) { return k < 2 ? 1 : k * f(k - 1); }", "'f' is recursive"},
  };
  for (const auto& [preamble, named] : all) {
    EXPECT_THAT(refusal_of(CORBEL_OPENCL, "x(i) = f(n);", "\n" + preamble),
                AllOf(HasSubstr("heat.cpp (preamble):2: error: "), HasSubstr(named)));
  }
  EXPECT_THAT(refusal_of(CORBEL_OPENCL, "", "", "solver::cell"),
              HasSubstr("heat.cpp:40: error: 'solver::cell' is not declared"));
}

TEST_F(Text, AnItemsTypeMustBeThePreambles) {
  for (const char* type : {"{anonymous}::cell", "(anonymous namespace)::cell", "float*"}) {
    EXPECT_THAT(refusal_of(CORBEL_OPENCL, "", "", type), HasSubstr("heat.cpp:40: error: an item of the type"));
  }
}

TEST_F(Text, SomeThingsAreRefusedOnBothBackEnds) {
  for (const int backend : {CORBEL_CUDA, CORBEL_OPENCL}) {
    EXPECT_THAT(refusal_of(backend, "", "#include \"gas.hpp\""), HasSubstr("CORBEL_KERNEL_PREAMBLE"));
    EXPECT_THAT(refusal_of(backend, "long double s = 0;"), HasSubstr("heat.cpp:41: error: a GPU has no long double"));
    EXPECT_THAT(refusal_of(backend, "\nx(i) *= 0.1L;"), HasSubstr("heat.cpp:42: error: a GPU has no long double"));
    EXPECT_THAT(refusal_of(backend, "static int calls = 0;"),
                AllOf(HasSubstr("heat.cpp:41: error"), HasSubstr("static")));
    EXPECT_THAT(
        refusal_of(backend, "", "namespace gas { struct s { int a; }; int f() { return 1; }\ninline int calls{}; }"),
        HasSubstr("heat.cpp (preamble):2: error: 'calls' is a static or global variable"));
    EXPECT_THAT(refusal_of(backend, "", "_Pragma(\"pack(1)\")"), HasSubstr("the pragma 'pack(1)'"));
  }
}

TEST_F(Text, AKernelOfFloatsNeedsNoDouble) {
  const std::string source = source_with(
      CORBEL_OPENCL,
      "x(i) = pow(x(i), 3.0f) + abs(x(i)) * max(n, 1) + sinf(n) + __builtin_inff() * std::numbers::pi_v<float>;",
      "constexpr double unused = 0.5; inline double unused_too() { return unused; }");
  EXPECT_THAT(source.substr(source.find("#line 40")), Not(HasSubstr("double")));
}

TEST_F(Text, NestingIsBounded) {
  for (const char* open :
       {"(", "{", "-", "x(", "n = ", "n ? n : ", "if (n) ", "sizeof(decltype(", "static_cast<int>("}) {
    std::string body;
    for (int level = 0; level < 20000; ++level) body += open;
    const char close = body.ends_with('(') ? ')' : body.ends_with('{') ? '}' : ' ';
    const auto opened = static_cast<std::size_t>(std::ranges::count(body, body.back()));
    body.append("n").append(opened, close);
    EXPECT_THAT(refusal_of(CORBEL_OPENCL, body), HasSubstr("too deeply nested")) << open;
  }
}

TEST_F(Text, AMutatedTextGivesASourceOrAFailure) {
  const std::array<std::vector<std::string_view>, 2> sound{jit::tokens_of(R"(
    auto& mine = x(i); const auto k = 2, l = k << 1; float t[l + 1][2] = {{1, 2}, 3}; gas::cell c{.b = 2}, d[2];
    _Pragma("GCC unroll 2") for (auto& row : t) for (float each : row) mine += each * 0x1p2f;
    for (int m = 0; m < n and m != 'a'; ++m) { if constexpr (k > 1) { c = c + d[m % 2]; } else continue; }
    auto [a, b] = c; std::swap(a, t[0][1]); using real = decltype(a); const real* p = &t[1][0];
    switch (gas::side(n)) { case gas::side::left: return; default: gas::grow(c); }
    do mine = n ? std::max<float>(pow(a, 2), *p) : static_cast<real>(sizeof b) / gas::w[1]; while (!isnan(mine));
    mine -= std::numeric_limits<float>::max() * std::bit_cast<float>(n) + min({1, 2}) + abs(-k) + std::numbers::e_v<float>;)"),
                                                           jit::tokens_of(R"(
    namespace gas { corbel_use_names struct alignas(8) cell { float a = 1; int b; }; enum class side : char { left, right = 3 };
    constexpr float w[] = {1, 2}; typedef cell same; [[nodiscard]] inline cell operator+(const cell& a, same b) { return {a.a + b.a}; }
    inline void grow(cell& c, int by = 2); inline void grow(cell& c, int by) noexcept { c.b *= by; } inline auto grow(auto a) -> int { return a; } })")};
  std::mt19937 random(20261231);
  int taken = 0;
  for (int round = 0; round < 1000; ++round) {
    auto parts = sound;
    for (int change = 0; change < (round + 2) % 3 + 1 && round != 0; ++change) {
      std::vector<std::string_view>& part = parts[random() % 2];
      const std::vector<std::string_view>& other = sound[random() % 2];
      const auto at = part.begin() + static_cast<std::ptrdiff_t>(random() % part.size());
      const std::string_view token = other[random() % other.size()];
      switch (random() % 4) {
        case 0:
          part.erase(at);
          break;
        case 1:
          part.insert(at, token);
          break;
        case 2:
          *at = at->substr(0, at->size() / 2);
          break;
        default:
          *at = token;
      }
    }
    std::array<std::string, 2> texts;
    for (std::size_t n = 0; n < texts.size(); ++n) {
      for (const std::string_view token : parts[n])
        texts[n].append(token).append(token == "<" || token == ">" ? "" : " ");
    }
    try {
      EXPECT_THAT(source_with(round % 8 == 7 ? CORBEL_CUDA : CORBEL_OPENCL, texts[0], texts[1]),
                  HasSubstr(kernel_function));
      ++taken;
    } catch (const failure& problem) {
      ASSERT_NE(round, 0) << problem.what();
      EXPECT_THAT(problem.what(), HasSubstr("heat.cpp"));
    }
  }
  EXPECT_GT(taken, 30);
}

}  // namespace
}  // namespace corbel::rt::gpu
