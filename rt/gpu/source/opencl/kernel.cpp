#include "rt/gpu/source/opencl/kernel.hpp"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "rt/jit/source.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu::opencl {

// Takes only bodies that are nearly C.
kernel_code code_of(const jit::kernel_form& form, const source_choices& choices) {
  kernel_code code{"typedef long index_t;\n", ""};
  std::string locals;
  std::map<std::string, std::size_t, std::less<>> items;
  for (std::size_t d = 0; d < form.indices.size(); ++d) {
    if (!form.indices[d].name.empty()) locals += fmt::format("long {} = corbel_i{};", form.indices[d].name, d);
  }
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    const jit::item& each = form.items[k];
    code.types += fmt::format("typedef {} corbel_type{};\n", each.type, k);
    items[each.name] = k;
    if (const auto& bytes = choices.values[k]) {
      std::string list;
      for (const char byte : *bytes) list += fmt::format("{},", int{byte});
      code.types += fmt::format(
          "__constant union {{ char b[{1} + 8]; corbel_type{0} v[{2} + 1]; }} corbel_c{0} = {{{{{3}0}}}};\n", k,
          bytes->size(), bytes->size() / each.bytes, list);
      locals += fmt::format(
          "const struct {{ __constant corbel_type{0}* first; long count; }} corbel_item{0} = {{corbel_c{0}.v, {1}}};",
          k, bytes->size() / each.bytes);
    }
    if (each.name.empty() || each.is_view() || each.role == CORBEL_KERNEL_ACCUMULATOR ||
        each.role == CORBEL_KERNEL_CONSTANT_ARRAY)
      continue;
    locals +=
        fmt::format("corbel_type{0} {1} = corbel_item{0}{2};", k, each.name, choices.values[k] ? ".first[0]" : "");
  }
  const std::vector<std::string_view> tokens = jit::tokens_of(form.body);
  std::vector<std::string> out(tokens.begin(), tokens.end());
  std::string text;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const auto found = items.find(tokens[at]);
    const int role = found == items.end() ? 0 : form.items[found->second].role;
    if (tokens[at] == "auto") out[at] = "__auto_type";
    if (tokens[at + 1] == "::") out[at] = out[at + 1] = "";
    if (role == CORBEL_KERNEL_ACCUMULATOR) out[at] = fmt::format("(*corbel_item{})", found->second);
    if (role == CORBEL_KERNEL_CONSTANT_ARRAY) {
      const bool is_size = tokens[at + 1] == "." && at + 4 < out.size();
      out[at] = fmt::format("corbel_item{}.{}", found->second, is_size ? "count" : "first");
      if (is_size) out[at + 1] = out[at + 2] = out[at + 3] = out[at + 4] = "";
    }
    if ((role == CORBEL_KERNEL_VIEW || role == CORBEL_KERNEL_STRIDED_VIEW) && tokens[at + 1] == "(") {
      out[at] = fmt::format("(*corbel_at{0}(corbel_item{0}", found->second);
      out[at + 1] = ",";
      out.at(jit::closing(tokens, at + 1)) = "))";
    }
    const bool is_joined = tokens[at].end() == tokens[at + 1].begin() && !jit::is_name(tokens[at]);
    text += out[at] + (is_joined ? "" : " ");
  }
  code.body = fmt::format("CORBEL_INLINE void corbel_body({}) {{ {}{}{}}}}}\n", body_parameters(form, choices), locals,
                          jit::line_marker(form.file, form.body_line), text);
  return code;
}

}  // namespace corbel::rt::gpu::opencl
