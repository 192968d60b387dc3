// Running a remote body, and recording how it ended.
#include "rt/comm/call/outcomes.hpp"

#include <cstdint>
#include <cstring>
#include <vector>

#include "rt/base/bytes.hpp"
#include "rt/base/process.hpp"
#include "rt/comm/call/remote.hpp"
#include "rt/comm/requests.hpp"
#include "rt/task/spawn.hpp"

namespace corbel::rt::comm {
namespace {

struct record_header {
  std::int32_t locale;
  std::uint32_t failed;
  std::uint64_t bytes;
};

constexpr std::size_t argument_alignment = 16;
static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= argument_alignment);

corbel_status call_aligned(corbel_remote_fn body, std::string_view argument, corbel_reply& reply) {
  if (reinterpret_cast<std::uintptr_t>(argument.data()) % argument_alignment == 0) {
    return body(argument.data(), argument.size(), &reply);
  }
  const std::vector<char> copy(argument.begin(), argument.end());
  return body(copy.data(), copy.size(), &reply);
}

}  // namespace

std::string run_body(corbel_remote_fn body, std::string_view argument, telemetry::site_id site,
                     bool wants_reply) noexcept {
  // The same on the caller's locale as on any other; and its task-local values are gone before the caller goes on.
  const task::nested_task own(site);
  corbel_reply reply{{}, site, wants_reply};
  const corbel_status status = guarded([&] { return call_aligned(body, argument, reply); });
  if (status != CORBEL_OK) {
    const error_ptr why = take_error(status);
    if (!why) return failure_record(process.locale, error(status, process.locale, "", ""));
    return failure_record(process.locale, *why);
  }
  if (reply.record.size() <= sizeof(record_header)) return {};
  const record_header header{process.locale, 0, reply.record.size() - sizeof(record_header)};
  std::memcpy(reply.record.data(), &header, sizeof header);
  return std::move(reply.record);
}

std::string failure_record(int locale, const error& why) {
  const std::string encoded = encode_error(why);
  return byte_writer().value(record_header{locale, 1, encoded.size()}).raw(encoded).take();
}

outcome take_outcome(std::string_view& records) {
  byte_reader reader(records);
  const auto header = reader.value<record_header>();
  const outcome first{header.locale, header.failed != 0, reader.raw(header.bytes)};
  records = reader.rest();
  return first;
}

telemetry::site_id site_of_call(const corbel_reply* reply) noexcept { return reply->site; }

}  // namespace corbel::rt::comm

namespace rt = corbel::rt;

corbel_status corbel_reply_write(corbel_reply* reply, const void* data, size_t bytes) noexcept {
  if (reply == nullptr || (data == nullptr && bytes != 0)) {
    return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_reply_write: `reply` or `data` is null");
  }
  if (!reply->wanted || bytes == 0) return CORBEL_OK;
  return rt::guarded([&] {
    if (reply->record.empty()) {
      reply->record.reserve(sizeof(rt::comm::record_header) + bytes);
      reply->record.resize(sizeof(rt::comm::record_header));
    }
    reply->record.append(static_cast<const char*>(data), bytes);
    return CORBEL_OK;
  });
}
