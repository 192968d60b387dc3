#include "rt/gpu/loop/variants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "rt/base/log.hpp"
#include "rt/base/text.hpp"
#include "rt/gpu/loop/task_lock.hpp"
#include "rt/jit/service.hpp"

namespace corbel::rt::gpu {
namespace {

[[noreturn]] void refuse_argument(const jit::kernel_form& form, const jit::item& item, std::string_view why) {
  throw failure(CORBEL_BAD_ARGUMENT,
                fmt::format("{} cannot be given \"{}\": {}", form.title(), printable(item.declaration), why));
}

source_choices choices_for(const device& on, const jit::kernel_form& form, const corbel_chunk& chunk,
                           void* const* arguments) {
  source_choices chosen;
  chosen.backend = on.driver->traits().backend;
  chosen.is_exact = jit::is_exact(form);
  chosen.is_checked = (form.flags & CORBEL_KERNEL_CHECKED) != 0;
  chosen.has_repeats = chunk.repeats > 1;
  chosen.values.resize(form.items.size());
  const auto block_of = [&](std::size_t k) { return static_cast<const corbel_gpu_view*>(arguments[k])->block; };
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    const jit::item& item = form.items[k];
    if (arguments == nullptr || arguments[k] == nullptr) refuse_argument(form, item, "its argument is null");
    if (item.is_constant()) {
      chosen.values[k] = jit::bytes_of({k, item.bytes, item.role == CORBEL_KERNEL_CONSTANT_ARRAY}, arguments);
    } else if (item.role == CORBEL_KERNEL_ACCUMULATOR) {
      const corbel_gpu_reduction& asked = checked_reduction(form, item, arguments[k]);
      chosen.accumulators.push_back({asked.type, asked.op});
    } else if (item.is_view()) {
      if (block_of(k) == nullptr) refuse_argument(form, item, "it has no memory, as after a move");
      if (&block_of(k)->owner != &on) {
        refuse_argument(form, item,
                        fmt::format("it is on GPU {}, not on GPU {}", block_of(k)->owner.number, on.number));
      }
      for (std::size_t other = 0; other < k; ++other) {
        chosen.may_alias = chosen.may_alias || (form.items[other].is_view() && block_of(other) == block_of(k));
      }
    }
  }
  return chosen;
}

// What a driver's own cache goes by. The same kernel may come from different lines.
std::string key_in_drivers_cache(const device& on, bool is_exact, std::string_view source) {
  std::string key = fmt::format("{} {}\n", on.driver->traits().name, is_exact);
  for (std::size_t at = 0, end = 0; at < source.size(); at = end + 1) {
    end = std::min(source.find('\n', at), source.size());
    if (const std::string_view line = source.substr(at, end - at); !line.starts_with("#line ")) key += line;
  }
  return key;
}

void compile(variant& into, device& on, site_id site) {
  const jit::kernel_form& form = *into.form;
  const std::string source = source_for(form, *into.choices);
  constexpr std::array names{kernel_function, fold_function};
  const auto before = std::chrono::steady_clock::now();
  try {
    const auto wanted = std::span(names).first(into.choices->accumulators.empty() ? 1 : 2);
    const auto build = [&] { into.functions = on.driver->compile(source, into.choices->is_exact, wanted); };
    // PoCL replaces a file of its cache by removing it first, so processes that compile a new kernel at once may fail.
    const auto build_in_turn = [&] {
      jit::compile_after_the_first(key_in_drivers_cache(on, into.choices->is_exact, source), build);
    };
    into.choices->backend == CORBEL_OPENCL ? on_spare_thread(build_in_turn, site) : on_spare_thread(build, site);
  } catch (const failure& problem) {
    std::string log;
    for (const char letter : trimmed(problem.what())) log += letter == '\n' ? "\n  " : std::string(1, letter);
    throw failure(problem.status(), fmt::format("{} does not compile for {}\n  {}\n  On a GPU a kernel sees only its "
                                                "parameters, its preamble and the common numerical functions.",
                                                form.title(), printable(on.driver->traits().name), log));
  }
  log_debug(fmt::format("{} was compiled for GPU {} in {:.2f} s", form.title(), on.number,
                        std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count()));
}

// One kernel's, on one GPU. Its limits are those of the CPU's variants.
class variant_store {
 public:
  const variant& find(device& on, const jit::kernel_form& form, source_choices chosen, site_id site) {
    const task_lock hold = lock(mutex_, site);
    for (const std::size_t k : loose_) chosen.values[k].reset();
    auto known = variants_.find(chosen);
    if (known == variants_.end()) {
      loosen_beyond_limits(form, chosen);
      known = variants_.try_emplace(std::move(chosen)).first;
    }
    variant& found = known->second;
    if (found.functions.empty() && !found.refusal) {
      found.form = &form;
      found.choices = &known->first;
      try {
        compile(found, on, site);
      } catch (const failure& problem) {
        if (problem.status() != CORBEL_GPU_ERROR) throw;
        found.refusal = problem;
      }
    }
    if (found.refusal) throw failure(*found.refusal);
    return found;
  }

 private:
  void loosen_beyond_limits(const jit::kernel_form& form, source_choices& chosen) {
    const bool is_full = variants_.size() >= jit::most_variants * (loose_.size() + 1);
    std::vector<std::size_t> counts(chosen.values.size());
    for (std::size_t k = 0; k < counts.size(); ++k) {
      if (!chosen.values[k]) continue;
      std::set<std::string_view> seen{*chosen.values[k]};
      for (const auto& [earlier, code] : variants_) seen.insert(*earlier.values[k]);
      counts[k] = seen.size();
    }
    for (std::size_t k = 0; k < counts.size(); ++k) {
      if (!chosen.values[k]) continue;
      const std::size_t bytes = chosen.values[k]->size();
      const bool changes_most = is_full && counts[k] > 1 && counts[k] == std::ranges::max(counts);
      if (bytes <= jit::most_constant_bytes && counts[k] <= jit::most_values && !changes_most) continue;
      jit::warn_of_loose_constant(form, k, bytes);
      loose_.push_back(k);
      chosen.values[k].reset();
    }
  }

  corbel_mutex mutex_{};
  std::map<source_choices, variant> variants_;
  std::vector<std::size_t> loose_;  // the constants that are now passed as values
};

variant_store& store_for(const device& on, const jit::kernel_form& form) {
  // Never destroyed: the process may exit while a kernel runs.
  static auto& guard = *new std::mutex;
  static auto& stores = *new std::map<std::pair<const jit::kernel_form*, int>, variant_store>;
  const std::lock_guard hold(guard);
  return stores[{&form, on.number}];
}

}  // namespace

const corbel_gpu_reduction& checked_reduction(const jit::kernel_form& form, const jit::item& item,
                                              const void* argument) {
  const auto& asked = *static_cast<const corbel_gpu_reduction*>(argument);
  const bool is_short = asked.type == CORBEL_INT32 || asked.type == CORBEL_UINT32 || asked.type == CORBEL_FLOAT32;
  if (asked.type < CORBEL_INT32 || asked.type > CORBEL_UINT64 || item.bytes != (is_short ? 4U : 8U) ||
      (asked.op != CORBEL_ADD && asked.op != CORBEL_MIN && asked.op != CORBEL_MAX) || asked.result == nullptr) {
    refuse_argument(form, item, "a reduction needs the item's type, a sum, a minimum or a maximum, and a result");
  }
  return asked;
}

const jit::kernel_form& form_of(corbel_kernel kernel) {
  if (kernel == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "a GPU was given a null kernel");
  return reinterpret_cast<const jit::kernel*>(kernel)->form();
}

const variant& variant_for(device& on, const jit::kernel_form& form, const corbel_chunk& chunk, void* const* arguments,
                           site_id site) {
  return store_for(on, form).find(on, form, choices_for(on, form, chunk, arguments), site);
}

}  // namespace corbel::rt::gpu
