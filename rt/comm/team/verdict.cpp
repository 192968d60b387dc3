// Putting a verdict into words. A note may come from another host, so its numbers are not trusted as indices.
#include "rt/comm/team/verdict.hpp"

#include <fmt/core.h>

#include <array>

#include "rt/base/text.hpp"
#include "rt/comm/team/messages.hpp"

namespace corbel::rt::comm::teams {
namespace {

template <std::size_t Count>
const char* name_in(const std::array<const char*, Count>& names, std::size_t index) noexcept {
  return index < Count ? names[index] : "?";
}

std::string describe_reduction(const signature& call) {
  constexpr std::array types{"?", "int32", "int64", "float32", "float64", "uint32", "uint64"};
  constexpr std::array ops{"?", "add", "multiply", "min", "max", "and", "or", "xor"};
  if (call.type != 0) return fmt::format("{} on {}", name_in(ops, call.op), name_in(types, call.type));
  return fmt::format("a {}function on elements of {}", call.commutative != 0 ? "commutative " : "",
                     format_count(call.detail, "byte"));
}

std::string describe_call(const signature& call) {
  const char* const name = name_of(call.kind);
  const std::string bytes = format_count(call.bytes, "byte");
  switch (call.kind) {
    case call_kind::broadcast:
      return fmt::format("{} of {} from rank {}", name, bytes, call.root);
    case call_kind::reduce:
      return fmt::format("{} of {} to rank {} by {}", name, bytes, call.root, describe_reduction(call));
    case call_kind::all_reduce:
    case call_kind::inclusive_scan:
    case call_kind::exclusive_scan:
      return fmt::format("{} of {} by {}", name, bytes, describe_reduction(call));
    case call_kind::gather:
      return fmt::format("{} to rank {}", name, call.root);
    case call_kind::all_gather:
      return fmt::format("{} of {} in all", name, bytes);
    default:
      return name;
  }
}

// For calls that read the same.
const char* hidden_difference(call_kind kind) noexcept {
  if (kind == call_kind::make) return ", with the locales in another order";
  return kind == call_kind::deallocate ? ", with other blocks" : ", with other sizes";
}

}  // namespace

const char* name_of(call_kind kind) noexcept {
  constexpr std::array names{"barrier",        "broadcast", "reduce",     "all_reduce", "inclusive_scan",
                             "exclusive_scan", "gather",    "all_gather", "all_to_all", "create",
                             "split",          "destroy",   "allocate",   "deallocate"};
  return name_in(names, static_cast<std::size_t>(kind));
}

corbel_status status_of(verdict outcome) noexcept {
  switch (outcome) {
    case verdict::no_memory:
      return CORBEL_NO_MEMORY;
    case verdict::function_failed:
    case verdict::abandoned:
      return CORBEL_ABANDONED;
    case verdict::failed:
      return CORBEL_FAILED;
    case verdict::finalizing:
    case verdict::stopped:
      return CORBEL_STOPPED;
    default:
      return CORBEL_BAD_ARGUMENT;
  }
}

std::string explain(const note& result, telemetry::site_id site) {
  const auto place_of_call = [&](const note_header& whose) { return ask_for_site(whose.locale, whose.site, site); };
  switch (result.outcome) {
    case verdict::calls_differ: {
      const auto other = result.payload_as<note_header>();
      const std::string first = describe_call(result.call);
      const std::string second = describe_call(other.call);
      return fmt::format(
          "the members made different calls\n  locale {} at {}: {}\n  locale {} at {}: {}{}\n"
          "  Every member must make the same collective calls on a team, in the same order.",
          result.locale, place_of_call(result), first, other.locale, place_of_call(other), second,
          first == second ? hidden_difference(other.call.kind) : "");
    }
    case verdict::sizes_differ: {
      const auto other = result.payload_as<note_header>();
      return fmt::format(
          "the members gave different sizes\n  locale {} at {} sends {}\n  locale {} at {} expects {} from it\n"
          "  Give both the same size.",
          result.locale, place_of_call(result), format_count(result.call.bytes, "byte"), other.locale,
          place_of_call(other), format_count(other.call.bytes, "byte"));
    }
    case verdict::function_failed:
      return fmt::format("the combining function failed on locale {} at {}", result.locale, place_of_call(result));
    case verdict::no_memory:
      return fmt::format("locale {} lacks the memory for its {} at {}", result.locale, name_of(result.call.kind),
                         place_of_call(result));
    case verdict::abandoned:
      return fmt::format("locale {} will not come: its body of the coforall_locales at {} has failed", result.locale,
                         place_of_call(result));
    case verdict::failed:
      return fmt::format("locale {} has failed", result.locale);
    case verdict::stopped:
      return fmt::format("locale {} has stopped", result.locale);
    case verdict::finalizing:
      return fmt::format(
          "locale {} will not come: it has called corbel_finalize\n"
          "  Every member must make the call. Under corbel::run, make it inside coforall_locales.",
          result.locale);
    default:
      return fmt::format("locale {} gave a bad argument to its {} at {}", result.locale, name_of(result.call.kind),
                         place_of_call(result));
  }
}

}  // namespace corbel::rt::comm::teams
