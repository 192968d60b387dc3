#include "rt/jit/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <string_view>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/process.hpp"
#include "rt/base/sized_struct.hpp"
#include "rt/base/text.hpp"
#include "rt/jit/service.hpp"

namespace corbel::rt::jit {
namespace {

using fixed_constant = variant_table::fixed_constant;

template <class Word>
std::uint64_t word_of(std::string_view bytes) noexcept {
  Word word;
  std::memcpy(&word, &bytes.front(), sizeof word);
  return word;
}

// All of a scalar, and the two ends of an array.
std::uint64_t sample_of(std::string_view bytes) noexcept {
  if (bytes.size() > 8)
    return word_of<std::uint64_t>(bytes) * 3 + word_of<std::uint64_t>({bytes.end() - 8, bytes.end()}) + bytes.size();
  if (bytes.size() == 8) return word_of<std::uint64_t>(bytes);
  if (bytes.size() >= 4) return word_of<std::uint32_t>(bytes);
  if (bytes.size() >= 2) return word_of<std::uint16_t>(bytes);
  return bytes.empty() ? 0 : word_of<std::uint8_t>(bytes);
}

// Tells most variants apart, and is quicker than a hash of every byte.
std::uint64_t mark_of(const variant_table& table, chunk_shape shape, void* const* arguments) noexcept {
  auto mark = static_cast<std::uint64_t>(shape);
  for (const fixed_constant& each : table.fixed)
    mark = mark * 0x9e3779b97f4a7c15U + sample_of(bytes_of(each, arguments));
  return mark;
}

[[gnu::always_inline]] inline variant* variant_in(const variant_table& table, chunk_shape shape,
                                                  void* const* arguments) noexcept {
  const std::uint64_t mark = mark_of(table, shape, arguments);
  for (std::size_t at = table.count.load(std::memory_order_acquire); at-- > 0;) {
    if (table.marks[at] != mark) continue;
    const specialisation& known = table.variants[at]->wanted;
    const auto is_same = [&](const fixed_constant& each) {
      return *known.values[each.item] == bytes_of(each, arguments);
    };
    if (known.shape == shape && std::ranges::all_of(table.fixed, is_same)) return table.variants[at];
  }
  return nullptr;
}

// With the one in `arguments`.
std::size_t count_values(const variant_table& table, const fixed_constant& constant, void* const* arguments) {
  std::set<std::string_view> values{bytes_of(constant, arguments)};
  for (std::size_t at = 0; at < table.count; ++at) values.insert(*table.variants[at]->wanted.values[constant.item]);
  return values.size();
}

struct kernel_registry {
  std::mutex lock;
  std::map<kernel_form, std::optional<kernel>> kernels;
};

// Never destroyed: the process may exit while a kernel runs.
kernel_registry& all_kernels() {
  static auto* const instance = new kernel_registry;
  return *instance;
}

}  // namespace

void warn_of_loose_constant(const kernel_form& form, std::size_t at, std::size_t bytes) {
  const item& constant = form.items[at];
  const std::string subject = fmt::format("{} is no longer compiled for the value of \"{}\"", form.title(),
                                          printable(constant.name.empty() ? constant.declaration : constant.name));
  warn(subject, bytes > most_constant_bytes ? fmt::format("{}, which is over {}\n  Pass it as an array.", subject,
                                                          format_size(most_constant_bytes))
                                            : subject + ", which keeps changing\n  Pass it without constant(...).");
}

kernel::kernel(const kernel_form& form) : form_(form) {
  variant_table& first = tables_.emplace_back();
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    const item& each = form.items[k];
    if (each.is_constant()) first.fixed.push_back({k, each.bytes, each.role == CORBEL_KERNEL_CONSTANT_ARRAY});
  }
  current_ = &first;
}

corbel_kernel_code kernel::find(chunk_shape shape, void* const* arguments) noexcept {
  variant* const known = variant_in(*current_.load(std::memory_order_acquire), shape, arguments);
  const corbel_kernel_code code = known != nullptr ? known->code.load(std::memory_order_acquire) : nullptr;
  return code != nullptr ? code : find_unready(known, shape, arguments);
}

[[gnu::noinline]] corbel_kernel_code kernel::find_unready(variant* known, chunk_shape shape,
                                                          void* const* arguments) noexcept {
  if (!is_running() || !is_wanted() || (known == nullptr && is_given_up())) return nullptr;
  try {
    if ((form_.flags & CORBEL_KERNEL_CHECKED) != 0) {
      give_up();
      warn("checked", fmt::format("{} is not specialised, nor any other whose views check each access\n"
                                  "  They do in a debug build. Compile with -O2, or with -DCORBEL_CHECK_VIEWS=0.",
                                  form_.title()));
      return nullptr;
    }
    if (known == nullptr) known = &add_variant(shape, arguments);
  } catch (const std::exception& problem) {
    give_up();
    warn("start", "kernels are not specialised, since there is no memory or no thread for it");
    log_debug(problem.what());
    return nullptr;
  }
  wait_if_asked_to(*known, form_);
  return known->code.load(std::memory_order_acquire);
}

variant& kernel::add_variant(chunk_shape shape, void* const* arguments) {
  const std::lock_guard hold(adding_);
  if (variant* const known = variant_in(*current_, shape, arguments)) return *known;
  keep_within_limits(arguments);
  variant_table& table = *current_;
  variant& added = variants_.emplace_back();
  added.wanted = {shape, std::vector<std::optional<std::string>>(form_.items.size())};
  for (const fixed_constant& each : table.fixed) added.wanted.values[each.item] = bytes_of(each, arguments);
  request_code(*this, added);

  const std::size_t at = table.count;
  table.marks[at] = mark_of(table, shape, arguments);
  table.variants[at] = &added;
  table.count.store(at + 1, std::memory_order_release);
  return added;
}

void kernel::keep_within_limits(void* const* arguments) {
  const variant_table& old = *current_;
  std::size_t allowed = most_values;
  // Where only the combinations are many, the constant with the most values goes.
  if (old.count == most_variants) {
    std::size_t most = 0;
    for (const fixed_constant& each : old.fixed) most = std::max(most, count_values(old, each, arguments));
    allowed = std::min(allowed, most - 1);
  }
  std::vector<fixed_constant> kept;
  for (const fixed_constant& each : old.fixed) {
    const std::size_t bytes = bytes_of(each, arguments).size();
    if (bytes <= most_constant_bytes && count_values(old, each, arguments) <= allowed) {
      kept.push_back(each);
      continue;
    }
    warn_of_loose_constant(form_, each.item, bytes);
  }
  if (kept.size() == old.fixed.size()) return;
  variant_table& next = tables_.emplace_back();
  next.fixed = std::move(kept);
  for (std::size_t at = 0; at < old.count; ++at) old.variants[at]->is_obsolete.store(true, std::memory_order_relaxed);
  current_.store(&next, std::memory_order_release);
}

}  // namespace corbel::rt::jit

corbel_status corbel_kernel_create(corbel_kernel* kernel, const corbel_kernel_source* source) noexcept {
  using namespace corbel::rt;
  *kernel = nullptr;
  return guarded([&] {
    if (!is_understood(source))
      throw failure(CORBEL_BAD_ARGUMENT, std::string("a corbel_kernel_source ") + not_understood);
    jit::kernel_form form = jit::form_of(*source);
    jit::kernel_registry& registry = jit::all_kernels();
    const std::lock_guard hold(registry.lock);
    auto& [kept_form, found] = *registry.kernels.try_emplace(std::move(form)).first;
    if (!found) found.emplace(kept_form);
    *kernel = reinterpret_cast<corbel_kernel>(&*found);
    return CORBEL_OK;
  });
}

corbel_kernel_code corbel_kernel_find(corbel_kernel kernel, const corbel_chunk* chunk, void* const* arguments,
                                      int dealt) noexcept {
  using corbel::rt::jit::chunk_shape;
  auto* const known = reinterpret_cast<corbel::rt::jit::kernel*>(kernel);
  if (known == nullptr) return nullptr;
  const corbel_range row = chunk->indices[known->form().indices.size() - 1];
  const bool is_strided = chunk->repeats > 1 && row.first < row.last && row.first + 1 == row.last;
  return known->find(dealt != 0   ? chunk_shape::dealt
                     : is_strided ? chunk_shape::strided
                                  : chunk_shape::rows,
                     arguments);
}
