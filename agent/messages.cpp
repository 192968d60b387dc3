// Field by field. Protobuf rejects a whole message for one string that is not UTF-8, so each is mended on the way in.
#include "agent/messages.hpp"

#include <cstdint>

namespace corbel::agent {
namespace {

namespace telemetry = rt::telemetry;
using telemetry::valid_utf8;

void fill(v1::LiveBlocks& message, const telemetry::leak& from) {
  message.set_file(valid_utf8(from.file));
  message.set_line(from.line);
  message.set_name(valid_utf8(from.name));
  message.set_blocks(from.blocks);
  message.set_bytes(from.bytes);
  for (const int locale : from.locales) message.add_locales(static_cast<std::uint32_t>(locale));
}

void fill(v1::SiteTraffic& message, const telemetry::site_traffic& from) {
  message.set_file(valid_utf8(from.file));
  message.set_line(from.line);
  message.set_array(valid_utf8(from.array));
  message.set_op(from.op);
  message.set_count(from.count);
  message.set_bytes(from.bytes);
}

void fill(v1::PeerTraffic& message, const telemetry::peer_traffic& from) {
  message.set_from_locale(static_cast<std::uint32_t>(from.from));
  message.set_to_locale(static_cast<std::uint32_t>(from.to));
  message.set_op(from.op);
  message.set_count(from.count);
  message.set_bytes(from.bytes);
}

}  // namespace

void fill(v1::Memory& message, const telemetry::locale_memory& from) {
  message.set_locale(static_cast<std::uint32_t>(from.locale));
  message.set_live(from.live);
  message.set_peak(from.peak);
  message.set_retained(from.retained);
  message.set_resident(from.resident);
  message.set_limit(from.limit);
}

void fill(v1::Report& message, const telemetry::report& from) {
  message.set_job(valid_utf8(from.job));
  message.set_command(valid_utf8(from.command));
  message.set_locales(static_cast<std::uint32_t>(from.locales));
  message.set_incomplete(from.incomplete);
  for (const telemetry::leak& row : from.leaks) fill(*message.add_live(), row);
  for (const telemetry::site_traffic& row : from.by_site) fill(*message.add_by_site(), row);
  for (const telemetry::peer_traffic& row : from.by_peer) fill(*message.add_by_peer(), row);
  for (const telemetry::locale_memory& row : from.memory) fill(*message.add_memory(), row);
}

telemetry::report report_of(const v1::Report& message) {
  telemetry::report made;
  made.job = message.job();
  made.command = message.command();
  made.locales = static_cast<int>(message.locales());
  made.incomplete = message.incomplete();
  for (const v1::LiveBlocks& row : message.live()) {
    made.leaks.push_back({row.file(), row.line(), row.name(), row.blocks(), row.bytes(),
                          std::vector<int>(row.locales().begin(), row.locales().end())});
  }
  for (const v1::SiteTraffic& row : message.by_site()) {
    made.by_site.push_back({row.file(), row.line(), row.array(), row.op(), row.count(), row.bytes()});
  }
  for (const v1::PeerTraffic& row : message.by_peer()) {
    made.by_peer.push_back(
        {static_cast<int>(row.from_locale()), static_cast<int>(row.to_locale()), row.op(), row.count(), row.bytes()});
  }
  for (const v1::Memory& row : message.memory()) {
    made.memory.push_back(
        {static_cast<int>(row.locale()), row.live(), row.peak(), row.retained(), row.resident(), row.limit()});
  }
  return made;
}

}  // namespace corbel::agent
