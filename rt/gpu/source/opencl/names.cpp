// Scopes, and finding names in them.
#include <algorithm>

#include "rt/gpu/source/opencl/translator.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu::opencl {
namespace {

// These bound the stack and the time that any text takes.
constexpr int deepest_nesting = 100;
constexpr std::size_t most_steps = 1'000'000;

scope* scope_of(const symbol& meaning) { return meaning.named_type ? meaning.named_type->of->inner : meaning.space; }

}  // namespace

translator::changed<int> translator::deeper() {
  if (depth_ == deepest_nesting || ++steps_ > most_steps) {
    in_.refuse("the kernel is too long or too deeply nested", "Split it up.");
  }
  return {depth_, depth_ + 1};
}

scope* translator::new_scope(scope* outer, bool is_block) { return &scopes_.emplace_back(scope{outer, is_block}); }

std::string translator::new_spelling(std::string_view name) {
  return fmt::format("v{}_{}", ++spellings_, jit::is_name(name) ? name : "");
}

void translator::declare(scope& into, std::string_view name, symbol meaning) {
  const auto is_callable = [](const symbol& each) { return !each.overloads.empty() || !each.library.empty(); };
  symbol& entry = into.symbols[std::string(name)];
  if (!is_callable(entry) || !is_callable(meaning)) {
    entry = std::move(meaning);
    entry.order = ++declarations_;
    return;
  }
  if (!meaning.library.empty()) entry.library = meaning.library;
  entry.overloads.insert(entry.overloads.end(), meaning.overloads.begin(), meaning.overloads.end());
}

bool translator::is_visible(std::size_t order) const noexcept {
  return order <= frame_.horizon || order > frame_.start;
}

const symbol* translator::find_in(const scope& within, std::string_view name) const {
  const auto found = within.symbols.find(name);
  return found != within.symbols.end() && is_visible(found->second.order) ? &found->second : nullptr;
}

const symbol* translator::find(std::string_view name, bool wants_scope) const {
  for (const scope* within = scope_; within != nullptr; within = within->outer) {
    const symbol* found = find_in(*within, name);
    if (found != nullptr && (!wants_scope || scope_of(*found) != nullptr)) return found;
  }
  return nullptr;
}

// What the next name means, with its qualifiers, which are `length` words together. Null if it is not declared.
const symbol* translator::peek_name(std::size_t& length) const {
  const bool is_global = in_.peek() == "::";
  const symbol* found = is_global ? find_in(*global_, in_.peek(1)) : find(in_.peek(), in_.peek(1) == "::");
  for (length = is_global ? 2 : 1; in_.peek(length) == "::"; length += 2) {
    const scope* within = found != nullptr ? scope_of(*found) : nullptr;
    found = within != nullptr ? find_in(*within, in_.peek(length + 1)) : nullptr;
  }
  return found;
}

const symbol& translator::take_symbol(std::string_view* last_name) {
  if (in_.peek() != "::" && !jit::is_name(in_.peek())) in_.refuse_next("a name");
  std::size_t length = 0;
  const symbol* found = peek_name(length);
  if (last_name != nullptr) *last_name = in_.peek(length - 1);
  std::string written;
  for (; length != 0; --length) written += in_.take();
  if (found != nullptr) return *found;
  if (!written.starts_with("std::") && !written.starts_with("::std::")) {
    in_.refuse(fmt::format("'{}' is not declared", written),
               "A kernel sees only its parameters, its preamble and the standard library's arithmetic.");
  }
  in_.refuse(fmt::format("'{}' is not translated to OpenCL", written),
             written.ends_with("::array")     ? "Use a plain array."
             : written.ends_with("::complex") ? "Use a struct of the preamble's, with operators."
                                              : see_the_subset);
}

// After `using`.
void translator::using_declaration() {
  const bool is_directive = in_.take_if("namespace");
  if (is_directive || in_.take_if("enum")) {
    const scope* used = scope_of(take_symbol());
    const bool is_standard = used != nullptr && (used == standard_ || used->outer == standard_);
    if (used == nullptr || (is_directive && !is_standard)) {
      in_.refuse("'using namespace' is only for the standard library",
                 "Name each thing, as in 'using gas::pressure;'.");
    }
    for (const auto& [name, meaning] : used->symbols) {
      if (!is_directive || find(name) == nullptr) declare(*scope_, name, meaning);
    }
  } else if (in_.peek(1) == "=") {
    const std::string_view name = in_.take_name();
    in_.take();
    declare(*scope_, name, {.named_type = type_id()});
  } else {
    do {
      std::string_view name;
      symbol meaning = take_symbol(&name);
      declare(*scope_, name, std::move(meaning));
    } while (in_.take_if(","));
  }
  in_.expect(";");
}

// After `namespace`.
void translator::namespace_definition() {
  if (in_.peek(1) == "=") {
    const std::string_view name = in_.take_name();
    in_.take();
    declare(*scope_, name, {.space = take_symbol().space});
    in_.expect(";");
    return;
  }
  // What a namespace without a name declares is seen from outside it.
  const changed<scope*> inside(scope_, scope_);
  while (!in_.take_if("{")) {
    const std::string_view name = in_.take_name();
    const symbol* before = find_in(*scope_, name);
    scope* opened = before != nullptr && before->space != nullptr ? before->space : new_scope(scope_, false);
    if (before == nullptr) declare(*scope_, name, {.space = opened});
    opened->is_namespace = true;
    scope_ = opened;
    in_.take_if("::");
  }
  outer_declarations();
  in_.expect("}");
}

}  // namespace corbel::rt::gpu::opencl
