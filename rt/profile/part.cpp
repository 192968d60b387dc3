// The fields in their order, each list after its length.
#include "rt/profile/part.hpp"

#include <algorithm>

#include "rt/base/bytes.hpp"
#include "rt/base/process.hpp"

namespace corbel::rt::profile {
namespace {

using task::trail::node_kind;

constexpr std::string_view part_magic = "CORBELP1";

// Beyond any real run, and small enough for sums and products.
constexpr std::uint64_t most_ns = std::uint64_t{1} << 56U;
constexpr std::uint64_t most_tick_ns = std::uint64_t{1} << 29U;
constexpr std::uint64_t most_ticks = std::uint64_t{1} << 35U;

template <class Item, class Write>
void write_list(byte_writer& writer, const std::vector<Item>& items, Write write) {
  writer.value<std::uint64_t>(items.size());
  for (const Item& each : items) write(each);
}

// Each item takes at least a byte, so a damaged length soon runs out of them.
template <class Item, class Read>
void read_list(byte_reader& reader, std::vector<Item>& items, Read read) {
  for (auto left = reader.value<std::uint64_t>(); left > 0; --left) items.push_back(read());
}

void require_sound(bool holds) {
  if (!holds) throw failure(CORBEL_BAD_ARGUMENT, "it is damaged");
}

}  // namespace

std::string encode(const locale_part& part) {
  byte_writer writer;
  writer.raw(part_magic).value(part.locale).text(part.directory).value(part.tick_ns).value(part.began);
  writer.value(part.length_ns).text(telemetry::to_json(part.traffic)).value(part.dropped_events);
  write_list(writer, part.threadless_ns, [&](std::uint64_t each) { writer.value(each); });
  write_list(writer, part.modules, [&](const auto& each) { writer.value(each.build_id).text(each.path.data()); });
  write_list(writer, part.sites, [&](const auto& each) { writer.text(each.file).value(each.line).text(each.name); });
  write_list(writer, part.nodes, [&](const part_node& each) {
    writer.value(each.kind);
    if (each.kind != node_kind::unfinished) writer.value(each.outer).value(each.value).value(each.count);
  });
  write_list(writer, part.events, [&](const auto& each) { writer.value(each); });
  return writer.take();
}

locale_part decode_part(std::string_view bytes) {
  if (!bytes.starts_with(part_magic)) throw failure(CORBEL_BAD_ARGUMENT, "it is from another version of Corbel");
  byte_reader reader(bytes.substr(part_magic.size()));
  locale_part part;
  part.locale = reader.value<int>();
  part.directory = reader.text();
  part.tick_ns = reader.value<std::uint64_t>();
  part.began = reader.value<std::uint64_t>();
  part.length_ns = reader.value<std::uint64_t>();
  part.traffic = telemetry::from_json(reader.text());
  part.dropped_events = reader.value<std::uint64_t>();
  read_list(reader, part.threadless_ns, [&] { return std::min(reader.value<std::uint64_t>(), part.length_ns); });
  read_list(reader, part.modules, [&] {
    require_sound(part.modules.size() < telemetry::module_list::most_modules);
    telemetry::module_file file{reader.value<decltype(file.build_id)>(), {}};
    reader.text().copy(file.path.data(), file.path.size() - 1);
    return file;
  });
  read_list(reader, part.sites, [&] {
    return part_site{std::string(reader.text()), reader.value<std::uint32_t>(), std::string(reader.text())};
  });
  read_list(reader, part.nodes, [&] {
    const auto kind = reader.value<node_kind>();
    require_sound(part.nodes.size() < task::trail::most_nodes);
    if (kind == node_kind::unfinished) return part_node{};
    const part_node read{reader.value<task::trail::node_id>(), kind, reader.value<std::uint64_t>(),
                         reader.value<std::uint64_t>()};
    require_sound(read.outer < part.nodes.size() && read.count < (kind == node_kind::tick ? most_ticks : most_ns));
    return read;
  });
  read_list(reader, part.events, [&] { return reader.value<task::trail::event>(); });
  require_sound(part.locale >= 0 && part.locale < part.traffic.locales && part.traffic.locales <= max_locales &&
                part.tick_ns != 0 && part.tick_ns < most_tick_ns && part.length_ns < most_ns &&
                !part.threadless_ns.empty() && part.threadless_ns.size() <= max_workers);
  return part;
}

}  // namespace corbel::rt::profile
