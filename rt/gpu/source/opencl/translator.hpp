// Translates a subset of C++ to OpenCL C 1.2, by recursive descent and in one pass.
//
// It knows the type of each expression, and so does by C++'s rules what C lacks or does otherwise: auto, references,
// overloads, initialisers, and the promotions of <cmath>. Each name is given a new spelling, which no other has and
// which OpenCL does not reserve. What it does not know, it refuses. It need not find each fault of a text, since the
// host's compiler has taken that before.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rt/gpu/source/entry.hpp"
#include "rt/gpu/source/opencl/symbols.hpp"

namespace corbel::rt::gpu::opencl {

class translator {
 public:
  kernel_code translate(const jit::kernel_form& form, const source_choices& choices);

 private:
  using initialisers = std::span<const initialiser>;

  struct specified : declared {
    bool is_constexpr = false;
    bool is_static = false;
    bool is_typedef = false;
  };

  // The function that is being translated. It sees what was declared up to `horizon`, and from `start` on.
  struct frame {
    declared result{};
    std::optional<binding> returned{};
    std::size_t horizon = SIZE_MAX;
    std::size_t start = 0;
    bool is_generic = false;  // its arguments may lead to functions beyond the horizon
  };

  // Gives a variable another value while it lasts.
  template <class T>
  class [[nodiscard]] changed {
   public:
    changed(T& variable, T value) : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
    changed(const changed&) = delete;
    changed& operator=(const changed&) = delete;
    ~changed() { variable_ = std::move(before_); }

   private:
    T& variable_;
    T before_;
  };

  // kernel.cpp
  changed<cursor> reading(std::string_view text, text_place start);
  operand item_operand(std::size_t k, const jit::item& each, const declared& element,
                       const std::optional<std::string>& bytes);
  std::string kernel_parameter(const jit::parameter& written, const operand& given, text_place where);

  // names.cpp
  changed<int> deeper();
  scope* new_scope(scope* outer, bool is_block);
  changed<scope*> in_block() { return {scope_, new_scope(scope_, true)}; }
  std::string new_spelling(std::string_view name);
  void declare(scope& into, std::string_view name, symbol meaning);
  [[nodiscard]] bool is_visible(std::size_t order) const noexcept;
  [[nodiscard]] const symbol* find_in(const scope& within, std::string_view name) const;
  [[nodiscard]] const symbol* find(std::string_view name, bool wants_scope = false) const;
  [[nodiscard]] const symbol* peek_name(std::size_t& length) const;
  const symbol& take_symbol(std::string_view* last_name = nullptr);
  void using_declaration();
  void namespace_definition();

  // specifiers.cpp
  [[nodiscard]] bool starts_type() const;
  bool starts_declaration();
  specified specifiers();
  declared named_type();
  declared type_of_expression();
  declared declarator(const declared& common);
  const type* with_extents(const type* element);
  declared type_id();
  declared template_argument();

  // records.cpp
  const type* record_specifier();
  void data_members(type& record);
  const type* enum_specifier();

  // declarations.cpp
  void outer_declarations();
  std::string declaration();
  std::string variable(const specified& common, declared each);
  void outer_constant(const declared& each, const binding& bound);
  std::string define(std::string_view name, const binding& bound);
  std::vector<std::string_view> binding_names();
  std::string unpack(declared whole, std::span<const std::string_view> names, const operand& given);
  std::int64_t constant_expression(std::string_view what);

  // initialisers.cpp
  initialiser take_initialiser();
  std::vector<initialiser> take_list(std::string_view close);
  operand decayed(operand given);
  operand converted(const operand& given, const type* to);
  const type* deduced(const type* pattern, const operand& given);
  binding bind(const declared& target, const initialiser& given, bool is_argument = false);
  binding bind_reference(const declared& target, const operand& given, bool is_argument);
  operand made_from(const type* of, initialisers list);
  std::string from_list(const type* of, initialisers list);
  std::string next_object(const type* of, initialisers& rest);
  std::string next_elements(const type* of, initialisers& rest);
  static operand operand_of(const binding& bound, const std::string& text);

  // statements.cpp
  std::string statement();
  std::string substatement();
  std::string rest_of_block();
  std::string condition();
  std::string if_statement();
  std::string loop(const std::string& pragma);
  std::string range_loop(const std::string& pragma);
  std::string return_statement();

  // expressions.cpp
  operand expression();
  operand assignment();
  operand binary_chain(int weakest);
  operand unary();
  operand size_of(bool wants_alignment);
  operand postfix(operand left);
  operand primary();
  operand named();
  operand cast(const declared& to, const operand& given);

  // operators.cpp
  operand prefixed(std::string_view op, const operand& given);
  operand combined(std::string_view op, const operand& left, const operand& right);
  operand assigned(std::string_view op, const operand& target, const initialiser& given);
  operand chosen(const operand& test, const operand& yes, const operand& no);
  operand element_of(const operand& whole, const operand& index);
  operand member_of(const operand& whole, std::string_view name);
  operand view_element(const operand& view, initialisers indices);
  const operand& plain(const initialiser& given) const;
  void require_changeable(const operand& target) const;
  [[noreturn]] void refuse_operands(std::string_view op) const;

  // functions.cpp
  bool function_declaration(const declared& result);
  operand call(std::string_view name, const symbol* found, bool is_qualified, std::vector<initialiser> arguments);
  std::optional<operand> overloaded_operator(std::string_view op, std::vector<initialiser> arguments);
  operand call_function(function& called, std::vector<initialiser> arguments);
  const function::instance& instantiate(function& called, std::span<const binding> bound);

  // overloads.cpp
  [[nodiscard]] std::vector<function*> candidates(std::string_view name, const symbol* found, bool is_qualified,
                                                  initialisers arguments) const;
  function* best_of(std::span<function* const> all, initialisers arguments, bool& is_exact) const;

  // library.cpp
  void declare_library();
  void use_kernel_names();
  operand library_use(const std::string& name);
  operand library_call(std::string_view name, initialisers arguments, const type* given_type = nullptr);
  operand math_call(std::string_view name, initialisers arguments);
  operand selection(std::string_view name, initialisers arguments, const type* given_type);
  std::string helper(std::string_view name, const type* result, const type* of, std::string_view parameters,
                     std::string_view body);

  // limits.cpp
  operand numeric_limit(const type* of);
  static std::optional<operand> real_limit(std::string_view name, const type* of);
  static operand math_constant(std::string_view name, const type* of);

  std::deque<std::string> texts_;
  std::deque<std::vector<word>> words_;
  type_table types_;
  std::deque<scope> scopes_;
  std::deque<function> functions_;
  std::set<std::string> helpers_;

  cursor in_;
  scope* global_ = nullptr;
  scope* standard_ = nullptr;
  scope* scope_ = nullptr;
  frame frame_;
  std::string outside_;  // the types, constants and functions so far, each before its first use
  std::size_t declarations_ = 0;
  std::size_t spellings_ = 0;
  std::size_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace corbel::rt::gpu::opencl
