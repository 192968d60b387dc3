// A record is a header, and then a reply or an encoded error.
#include "rt/comm/call/outcomes.hpp"

#include <cstdint>
#include <new>

#include "rt/base/bytes.hpp"
#include "rt/base/process.hpp"
#include "rt/base/shortage.hpp"
#include "rt/comm/call/body.hpp"
#include "rt/comm/requests.hpp"

namespace corbel::rt::comm {
namespace {

struct record_header {
  std::int32_t locale;
  std::uint32_t failed;
  std::uint64_t bytes;
};

}  // namespace

std::string record_of_run(corbel_remote_fn body, std::string_view argument, telemetry::site_id site,
                          std::uint64_t joint_call, bool wants_reply, telemetry::stack_id origin) noexcept {
  corbel_reply reply(site, wants_reply);
  reply.origin = origin;
  if (const error_ptr failed = run_body(run_as::task, body, argument, reply, joint_call)) {
    return failure_record(process.locale, *failed);
  }
  const std::string_view bytes = reply.bytes.view();
  if (bytes.empty()) return {};
  try {
    return byte_writer().value(record_header{process.locale, 0, bytes.size()}).raw(bytes).take();
  } catch (const std::bad_alloc&) {
    return failure_record(process.locale, *current_error());
  }
}

std::string failure_record(int locale, const error& why) {
  return insist("there is no memory to pass an error on", [&] {
    const std::string encoded = encode_error(why);
    return byte_writer().value(record_header{locale, 1, encoded.size()}).raw(encoded).take();
  });
}

outcome take_outcome(std::string_view& records) {
  byte_reader reader(records);
  const auto header = reader.value<record_header>();
  if (header.locale < 0 || header.locale >= process.locales) {
    throw failure(CORBEL_BAD_ARGUMENT, "a reply names an unknown locale");
  }
  const outcome first{header.locale, header.failed != 0, reader.raw(header.bytes)};
  records = reader.rest();
  return first;
}

}  // namespace corbel::rt::comm
