// What the capture check accepts, and with REFUSED_* defined, what must not compile. See expect_refusals.cmake.
#include <array>
#include <corbel/global_ptr.hpp>
#include <corbel/remote.hpp>
#include <corbel/team.hpp>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::test {

struct settings {
  constexpr explicit settings(int from) : count(from) {}
  int count;
  char tag = 'a';
  std::array<double, 3> weights{};
};

struct hides_a_pointer {
  struct {
    const int* pointer;
  } deep;
};

struct caller {
  void call(int number, const std::string& text, std::span<int> view, hides_a_pointer hidden) const;
  int member = 0;
};

void caller::call([[maybe_unused]] int number, [[maybe_unused]] const std::string& text,
                  [[maybe_unused]] std::span<int> view, [[maybe_unused]] hides_a_pointer hidden) const {
  const auto inner = [number] { return number; };
  on(0, [inner, plain = settings(1), at = global_ptr<int>(), all = world(), self = *this] {
    all.barrier();
    return inner() + plain.count + at.get() + self.member;
  });

#if defined(REFUSED_CAPTURES)
  on(0, [&number] { return number; });                                // refused
  on(0, [&] { return number; });                                      // refused
  on(0, [this] { return member; });                                   // refused
  on(0, [pointer = &number] { return *pointer; });                    // refused
  on(0, [text] { return text.size(); });                              // refused
  on(0, [view] { return view.size(); });                              // refused
  on(0, [hidden] { return *hidden.deep.pointer; });                   // refused
  on(0, [list = std::vector<int>()] { return list.size(); });         // refused
  on(0, with(text), [&](const std::string&) { return number; });      // refused
  coforall_locales([&] { ++number; });                                // refused
  sync([&](scope& tasks) { tasks.begin_on(0, [&] { ++number; }); });  // refused
#elif defined(REFUSED_ARGUMENTS)
  on(0, with(&number), [](auto) {});                                   // refused
  on(0, with(std::array<char*, 2>()), [](auto) {});                    // refused
  on(0, with(view), [](auto) {});                                      // refused
  on(0, with(std::string_view(text)), [](auto) {});                    // refused
  on(0, with(std::vector<hides_a_pointer>()), [](auto) {});            // refused
  on(0, with(std::map<int, int, bool (*)(int, int)>()), [](auto) {});  // refused
  on(0, [] { return "literal"; });                                     // refused
#elif defined(REFUSED_BODIES)
  on(0, [number]() mutable { return ++number; });                    // refused
  on(0, with(text), [](std::string& changed) { changed.clear(); });  // refused
#endif
}

}  // namespace corbel::test
