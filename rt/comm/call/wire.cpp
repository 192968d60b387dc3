// A sender remembers which peer has met which site, in a small table that may forget.
#include "rt/comm/call/wire.hpp"

#include <array>
#include <atomic>

#include "rt/comm/call/small_bytes.hpp"
#include "rt/leakcheck/tracing/origin.hpp"
#include "rt/task/trail/remote.hpp"

namespace corbel::rt::comm {
namespace {

static_assert(sizeof(direct_header) % argument_alignment == 0);

// Relaxed: an entry is complete in itself, and is written only after the peer's answer.
constexpr unsigned acquaintance_bits = 12;
constinit std::array<std::atomic<std::uint32_t>, std::size_t{1} << acquaintance_bits> acquaintances{};

// An empty entry reads as locale 0 and the unknown site, which is true.
constexpr std::uint32_t acquaintance(int peer, telemetry::site_id site) noexcept {
  return static_cast<std::uint32_t>(peer) << 16U | site;
}
std::atomic<std::uint32_t>& entry_of(std::uint32_t pair) noexcept {
  return acquaintances[pair * 0x9e3779b1U >> (32 - acquaintance_bits)];
}

// Calls come in runs from one site, and the look-up is on the way from a call to its answer.
telemetry::site_id site_with(std::uint64_t hash) noexcept {
  static constinit thread_local std::uint64_t last_hash = 0;
  static constinit thread_local telemetry::site_id last_site = telemetry::other_sites;
  if (hash != last_hash) {
    const auto found = telemetry::find_site(hash);
    // A site is missing only if the table of sites was full.
    if (!found) return telemetry::other_sites;
    last_hash = hash;
    last_site = *found;
  }
  return last_site;
}

}  // namespace

void write_site(byte_writer& writer, telemetry::site_id id) {
  writer.value<std::uint8_t>(id != telemetry::unknown_site ? 1 : 0);
  if (id == telemetry::unknown_site) return;
  const telemetry::site_record& site = telemetry::site_of(id);
  writer.value(site.hash).value(site.line).text(site.file).text(site.name);
}

telemetry::site_id read_site(byte_reader& reader) {
  if (reader.value<std::uint8_t>() == 0) return telemetry::unknown_site;
  const auto known = telemetry::find_site(reader.value<std::uint64_t>());
  const auto line = reader.value<std::uint32_t>();
  const std::string_view file = reader.text();
  const std::string_view name = reader.text();
  return known ? *known : telemetry::intern_site(file, line, name);
}

void write_own_trail(byte_writer& writer, telemetry::site_id site, bool is_task) {
  const bool has_trail = is_task && task::trail::is_profiling();
  writer.value<std::uint8_t>(has_trail ? 1 : 0);
  if (has_trail) writer.value(task::trail::origin_for_another_locale(site));
}

task::trail::node_id read_any_trail(byte_reader& reader, telemetry::site_id site) {
  return reader.value<std::uint8_t>() != 0 ? task::trail::adopt(reader.value<task::trail::remote_origin>(), site) : 0;
}

void write_own_origin(byte_writer& writer) {
  if (telemetry::records_stacks) leakcheck::write_origin(writer, leakcheck::origin_of_spawn());
}

telemetry::stack_id read_any_origin(byte_reader& reader) {
  // A sender in another mode has left nothing, or zeros that pad.
  return telemetry::records_stacks && reader.rest().size() >= 8 ? leakcheck::read_origin(reader) : 0;
}

direct_request::direct_request(int peer, const void* function, telemetry::site_id site, bool wants_reply, bool is_task)
    : header_{telemetry::site_of(site).hash, to_short_code(function), wants_reply, 0} {
  const std::uint32_t pair = acquaintance(peer, site);
  if (header_.short_code != 0 && entry_of(pair).load(std::memory_order_relaxed) == pair && !telemetry::records_stacks &&
      !(is_task && task::trail::may_be_profiling())) [[likely]]
    return;
  byte_writer writer;
  writer.value(to_code(function));
  write_site(writer, site);
  write_own_trail(writer, site, is_task);
  write_own_origin(writer);
  details_ = writer.take();
  details_.resize(round_up(details_.size(), argument_alignment));
  if (details_.size() > INT32_MAX) throw failure(CORBEL_BAD_ARGUMENT, "the site's text is too long");
  header_.detail_bytes = details_.size() & INT32_MAX;
}

void note_that_peer_knows(int peer, telemetry::site_id site) noexcept {
  const std::uint32_t pair = acquaintance(peer, site);
  // The look keeps the line shared.
  if (entry_of(pair).load(std::memory_order_relaxed) != pair) entry_of(pair).store(pair, std::memory_order_relaxed);
}

direct_call::direct_call(std::string_view payload) {
  byte_reader reader(payload);
  const auto header = reader.value<direct_header>();
  short_code = header.short_code;
  wants_reply = header.wants_reply != 0;
  argument_offset = sizeof header + header.detail_bytes;
  if (header.detail_bytes == 0) [[likely]] {
    site = site_with(header.site_hash);
    return;
  }
  byte_reader details(reader.raw(header.detail_bytes));
  code = details.value<code_ref>();
  site = read_site(details);
  trail = read_any_trail(details, site);
  origin = read_any_origin(details);
}

void* direct_call::function() const {
  void* const found = short_code != 0 ? from_short_code(short_code) : from_code(code);
  if (found == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "a call has no body");
  return found;
}

}  // namespace corbel::rt::comm
