// The loader obeys the last LD_PRELOAD of an environment, and getenv finds the first of any variable.
#include "rt/leakcheck/preload/environment.hpp"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <initializer_list>

#include "rt/leakcheck/preload/preload.hpp"

namespace corbel::rt::leakcheck::preload {
namespace {

constexpr std::string_view preload_variable = "LD_PRELOAD";
constexpr std::size_t added_entries = added_marks.size() + 2;

constinit const char* library = nullptr;

std::size_t count_of(words list) noexcept {
  std::size_t count = 0;
  while (list != nullptr && list[count] != nullptr) ++count;
  return count;
}

// With Clang, `starts_with` would bring in the C++ library for an exception that it cannot throw.
bool is_named(const char* entry, std::string_view name) noexcept {
  return std::strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=';
}

// Moves `end` past the text and its zero byte.
const char* write_joined(char*& end, std::initializer_list<std::string_view> parts) noexcept {
  const char* const start = end;
  for (const std::string_view part : parts) end = std::ranges::copy(part, end).out;
  *end++ = '\0';
  return start;
}

// Some runtimes, such as Go's, find the auxiliary vector behind the environment's end. So the words that come free are
// made entries of that, of the kind that is to be ignored.
void remove_added_entries() noexcept {
  const std::span<char*> entries(environ, count_of(environ));
  std::array<char**, added_entries> added{};
  for (char*& each : entries) {
    if (std::strcmp(each, added_marks[0]) == 0) added[0] = &each;
    if (std::strcmp(each, added_marks[1]) == 0) added[1] = &each;
    if (is_named(each, preload_variable)) added[2] = &each;
    if (is_named(each, findings_variable)) added[3] = &each;
  }
  if (std::ranges::count(added, nullptr) != 0) return;
  for (char** const each : added) *each = nullptr;
  char** const end = std::remove(entries.data(), entries.data() + entries.size(), nullptr);
  end[0] = nullptr;
  for (std::size_t at = 1; at < added_entries; at += 2) {
    end[at] = reinterpret_cast<char*>(AT_IGNORE);
    end[at + 1] = nullptr;
  }
}

}  // namespace

void restore_environment() noexcept {
  remove_added_entries();
  if (Dl_info own; ::dladdr(&library, &own) != 0) library = own.dli_fname;
}

child_environment::child_environment(words given) noexcept : given_(given, count_of(given)) {
  for (const char* const entry : given_) {
    if (is_named(entry, preload_variable)) preloads_ = entry + preload_variable.size() + 1;
    if (is_named(entry, findings_variable)) findings_ = entry + std::strlen(findings_variable) + 1;
  }
  // An environment that was saved outside this job names no launcher that this process does not know.
  if (!has_own_findings() && std::string_view(findings_setting()).ends_with(findings_)) findings_ = {};
}

bool child_environment::has_library() const noexcept {
  return preloads_.find("libcorbel_preload") != std::string_view::npos;
}

// A `corbel run` within another names only its own folder.
bool child_environment::has_own_findings() const noexcept { return findings_.ends_with(findings_setting()); }

bool child_environment::needs_mending() const noexcept {
  return library != nullptr && *findings_setting() != '\0' && !(has_library() && has_own_findings());
}

std::size_t child_environment::bytes_to_mend() const noexcept {
  constexpr std::size_t for_names = 128;
  return ((given_.size() + added_entries + 1) * sizeof(char*)) + std::strlen(library) + preloads_.size() +
         findings_.size() + std::strlen(findings_setting()) + for_names;
}

words child_environment::mended(void* room) const noexcept {
  auto** const list = static_cast<const char**>(room);
  auto* text = reinterpret_cast<char*>(list + given_.size() + added_entries + 1);
  const char* const findings =
      write_joined(text, {findings_variable, "=", findings_, has_own_findings() ? "" : findings_setting()});
  const char** end = list;
  for (const char* const entry : given_) *end++ = is_named(entry, findings_variable) ? findings : entry;
  for (const char* const mark : added_marks) *end++ = mark;
  *end++ = write_joined(text, {preload_variable, "=", library, ":", preloads_});
  *end++ = findings;
  *end = nullptr;
  return const_cast<words>(list);
}

const char* child_environment::mended_command(const char* command, scratch<char>& room) const noexcept {
  constexpr std::string_view quoted_quote = R"('\'')";
  room.reserve(quoted_quote.size() * (bytes_to_mend() + std::strlen(command)));
  const auto add = [&](std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) {
      for (const char letter : part) room.push(letter);
    }
  };
  const auto add_quoted = [&](std::initializer_list<std::string_view> parts) {
    add({"'"});
    for (const std::string_view part : parts) {
      for (const char& letter : part) add({letter == '\'' ? quoted_quote : std::string_view(&letter, 1)});
    }
    add({"' "});
  };
  add({"export ", preload_variable, "="});
  add_quoted({library, ":", preloads_});
  add({findings_variable, "="});
  add_quoted({findings_, has_own_findings() ? "" : findings_setting()});
  // A shell has a variable only once, so the program's own value would be taken out too.
  if (preloads_.empty() && findings_.empty()) add({added_marks[0], " ", added_marks[1]});
  add({"; exec /bin/sh -c "});
  add_quoted({command});
  add({"sh"});
  room.push('\0');
  return room.is_whole() ? room.begin() : command;
}

}  // namespace corbel::rt::leakcheck::preload
