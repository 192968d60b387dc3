// pprof's profile.proto. It needs two wire types, which are written here so that the command need not load protobuf.
#define ZLIB_CONST
#include <zlib.h>

#include <limits>
#include <map>

#include "cli/report/views.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::report {
namespace {

// The numbers of the fields, by message.
struct in_profile {
  enum : std::uint8_t { sample_type = 1, sample, mapping, location, function, string_table };
  enum : std::uint8_t { duration_nanos = 10, period_type, period, comment };
};
struct in_value_type {
  enum : std::uint8_t { type = 1, unit };
};
struct in_sample {
  enum : std::uint8_t { location_id = 1, value, label };
};
struct in_label {
  enum : std::uint8_t { key = 1, str, num, num_unit };
};
struct in_mapping {
  enum : std::uint8_t { id = 1, has_functions = 7, has_filenames, has_line_numbers };
};
struct in_location {
  enum : std::uint8_t { id = 1, mapping_id, line = 4 };
};
struct in_line {
  enum : std::uint8_t { function_id = 1, line };
};
struct in_function {
  enum : std::uint8_t { id = 1, name, filename = 4 };
};

class message {
 public:
  message& number(unsigned field, std::uint64_t value) {
    varint(field << 3U);
    varint(value);
    return *this;
  }
  message& bytes(unsigned field, std::string_view value) {
    varint(field << 3U | 2U);
    varint(value.size());
    wire_ += value;
    return *this;
  }
  message& inner(unsigned field, const message& value) { return bytes(field, value.wire_); }
  [[nodiscard]] const std::string& wire() const noexcept { return wire_; }

 private:
  void varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) wire_ += static_cast<char>(value | 0x80U);
    wire_ += static_cast<char>(value);
  }

  std::string wire_;
};

std::string gzipped(std::string_view data) {
  constexpr int with_gzip_header = MAX_WBITS + 16;
  z_stream stream{};
  if (data.size() > std::numeric_limits<uInt>::max() / 2 ||
      deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, with_gzip_header, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw rt::failure(CORBEL_SYSTEM_ERROR, "the profile is too large for pprof");
  }
  std::string packed(deflateBound(&stream, data.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(data.data());
  stream.avail_in = static_cast<uInt>(data.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const int status = deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw rt::failure(CORBEL_SYSTEM_ERROR, "cannot compress the profile for pprof");
  return packed;
}

// An id is a row plus 1, since 0 means none.
class pprof_writer {
 public:
  explicit pprof_writer(const analysis& found) : found_(found) { text(""); }

  std::string write() && {
    const profile& taken = found_.taken;
    whole_.inner(in_profile::sample_type, value_type("samples", "count"));
    whole_.inner(in_profile::sample_type, value_type("wall", "nanoseconds"));
    whole_.inner(in_profile::period_type, value_type("wall", "nanoseconds"));
    whole_.number(in_profile::period, taken.tick_ns).number(in_profile::duration_nanos, taken.length_ns);
    whole_.number(in_profile::comment, text(taken.command));
    // It tells pprof not to look for the program.
    whole_.inner(in_profile::mapping, message()
                                          .number(in_mapping::id, 1)
                                          .number(in_mapping::has_functions, 1)
                                          .number(in_mapping::has_filenames, 1)
                                          .number(in_mapping::has_line_numbers, 1));
    for (std::size_t at = 0; at < found_.tree.functions.size(); ++at) {
      const function& each = found_.tree.functions[at];
      whole_.inner(in_profile::function, message()
                                             .number(in_function::id, at + 1)
                                             .number(in_function::name, text(each.name))
                                             .number(in_function::filename, text(each.first.file)));
    }
    for (const sample& each : taken.samples) {
      if (busy_ticks(each) != 0) add(each);
    }
    return gzipped(whole_.wire());
  }

 private:
  std::uint64_t text(std::string_view words) {
    const auto [known, is_new] = strings_.try_emplace(std::string(words), strings_.size());
    if (is_new) whole_.bytes(in_profile::string_table, rt::printable(words));
    return known->second;
  }

  message value_type(std::string_view type, std::string_view unit) {
    return message().number(in_value_type::type, text(type)).number(in_value_type::unit, text(unit));
  }

  std::uint64_t location(const call& each) {
    const std::uint32_t line = each.frame == none ? 0 : found_.taken.frames[each.frame].line;
    const auto [known, is_new] = locations_.try_emplace({each.function, line}, locations_.size() + 1);
    if (is_new) {
      message where;
      where.number(in_line::function_id, each.function + 1).number(in_line::line, line);
      whole_.inner(in_profile::location, message()
                                             .number(in_location::id, known->second)
                                             .number(in_location::mapping_id, 1)
                                             .inner(in_location::line, where));
    }
    return known->second;
  }

  void add(const sample& each) {
    message made;
    for (row at = found_.tree.call_of(each); at != none; at = found_.tree.calls[at].outer) {
      made.number(in_sample::location_id, location(found_.tree.calls[at]));
    }
    made.number(in_sample::value, each.ticks).number(in_sample::value, each.ticks * found_.taken.tick_ns);
    const auto label = [&](std::string_view key, std::string_view value) {
      made.inner(in_sample::label, message().number(in_label::key, text(key)).number(in_label::str, text(value)));
    };
    label("state", name_of(each.doing));
    for (const auto& [key, number] : {std::pair("locale", each.locale), std::pair("worker", each.worker)}) {
      // pprof drops a 0 that has no unit.
      made.inner(in_sample::label, message()
                                       .number(in_label::key, text(key))
                                       .number(in_label::num, static_cast<std::uint64_t>(number))
                                       .number(in_label::num_unit, text("unit")));
    }
    for (const row written : written_in(found_.taken, each.nest)) {
      label("variable", found_.named.of(found_.taken.variables[written]));
    }
    whole_.inner(in_profile::sample, made);
  }

  const analysis& found_;
  message whole_;
  std::map<std::string, std::uint64_t> strings_;
  std::map<std::pair<row, std::uint32_t>, std::uint64_t> locations_;
};

}  // namespace

std::string pprof_file(const analysis& found) { return pprof_writer(found).write(); }

}  // namespace corbel::cli::report
