// Branches, and the one that serves a spawn message.
#include "rt/comm/call/branch.hpp"

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <utility>

#include "rt/base/sanitizer.hpp"
#include "rt/base/shortage.hpp"
#include "rt/comm/call/outcomes.hpp"
#include "rt/comm/call/wire.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/team/absence.hpp"
#include "rt/task/spawn.hpp"
#include "rt/telemetry/counters.hpp"

namespace corbel::rt::comm {
namespace {

// The handler passes the call on and the last outcome sends the answer, so a locale whose workers are all busy holds
// up its own body only, and not the start of those beneath it.
class relay final : public branch {
 public:
  // Throws a failure if the message is malformed.
  explicit relay(const message& arrived) : request_(arrived.header), bytes_(arrived.keep()) {
    byte_reader reader(bytes_);
    header_ = reader.value<spawn_header>();
    argument_ = reader.raw(header_.argument_bytes);
    sites_text_ = reader.rest();
    sites_ = decode_sites(sites_text_);
    if (header_.targets.is_valid(process.locales)) below_.emplace(hosts(), header_.targets, process.locale);
    if (!below_ || !below_->sender_is_root()) {
      throw failure(CORBEL_BAD_ARGUMENT, "a spawn came to a locale that it was not for");
    }
  }

  // A program's ThreadSanitizer does not see the reference count, so each holder releases `this` before it lets go.
  ~relay() { sanitizer::acquire(this); }

  static void start(const std::shared_ptr<relay>& self) noexcept {
    self->self_ = self;
    self->spread(
        *self->below_, self->header_, self->sites_, self->sites_text_, [&](envelope to, const spawn_header& header) {
          net().out.post(to, std::array{bytes_of(header), std::string_view(self->bytes_).substr(sizeof header)}, self);
        });
    task::submit(run, self.get(), self->sites_.site, self->sites_.trail);
    sanitizer::release(self.get());
  }

 private:
  static corbel_status run(void* pointer) noexcept {
    auto& self = *static_cast<relay*>(*static_cast<void**>(pointer));
    const task::serving shown({-1, self.sites_.joint_call});
    self.finish_own(self.run_own());
    return CORBEL_OK;
  }

  // The body is looked up here and not in the handler, since that may wait for the loader's lock.
  [[nodiscard]] std::string run_own() const noexcept {
    try {
      const auto body = reinterpret_cast<corbel_remote_fn>(from_code(header_.body));
      if (body == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "a spawn has no body");
      return record_of_run(body, argument_, sites_.site, sites_.joint_call, header_.wants_reply != 0, sites_.origin);
    } catch (...) {
      teams::abandon_joint_call(sites_.joint_call, sites_.site);
      return failure_record(process.locale, *current_error());
    }
  }

  void finished() noexcept override { answer(request_, records(), std::move(self_)); }

  message_header request_;
  std::string bytes_;
  spawn_header header_{};
  std::string_view argument_;
  std::string_view sites_text_;
  call_sites sites_{};
  std::optional<children> below_;
  std::shared_ptr<relay> self_;  // until the answer is posted
};

}  // namespace

std::string encode_sites(call_sites sites) {
  byte_writer writer;
  write_site(writer, sites.site);
  write_site(writer, sites.array);
  write_own_trail(writer.value(sites.joint_call), sites.site, true);
  write_own_origin(writer);
  return writer.take();
}

call_sites decode_sites(std::string_view bytes) {
  byte_reader reader(bytes);
  const telemetry::site_id site = read_site(reader);
  return {site, read_site(reader), reader.value<std::uint64_t>(), read_any_trail(reader, site),
          read_any_origin(reader)};
}

envelope branch::open_child(child& next, int locale, const spawn_header& header, call_sites sites) noexcept {
  next.parent = this;
  next.locale = locale;
  next.targets = header.targets;
  // Relaxed: the own part is unfinished, so the count cannot reach zero meanwhile.
  unfinished_.fetch_add(1, std::memory_order_relaxed);
  if (header.counted != 0) {
    telemetry::count_traffic(sites.site, sites.array, telemetry::operation::spawn, next.locale, header.argument_bytes);
  }
  return next.open();
}

// Another child may have the call already, and wait for this one in a collective.
envelope branch::child::open() noexcept {
  const ticket opened =
      insist("there is no memory to pass a call on", [&] { return net().requests.open(locale, *this); });
  return call_envelope(locale, call_verb::tree, opened);
}

void branch::child::answered(error_ptr failed, std::string_view data) noexcept {
  const bool lacked_memory = failed && failed->status() == CORBEL_NO_MEMORY;
  if (refusals == 0) {
    try {
      if (!failed) records = data;
    } catch (const std::bad_alloc&) {
      failed = current_error();
    }
    if (failed) records = failure_record(locale, *failed);
  }
  lacked_memory ? call_off() : parent->finish_part();
}

// The child's subtree may never have got the call, while other locales wait for it in a collective or for a halo. A
// spawn with no body and no argument makes each locale there abandon the call.
void branch::child::call_off() noexcept {
  if (refusals++ != 0) {
    std::array<char, 64> text{};
    const auto written =
        fmt::format_to_n(text.data(), text.size(), "there is no memory on locale {} to take a call", locale);
    outwait_shortage({text.data(), written.out}, refusals);
  }
  const spawn_header nothing{{}, 0, targets, 0, 0};
  net().out.post(open(), std::array{bytes_of(nothing), parent->encoded_sites_});
}

void branch::finish_own(std::string record) noexcept {
  own_ = std::move(record);
  finish_part();
}

void branch::finish_part() noexcept {
  sanitizer::release(&unfinished_);
  // Release and acquire: the last to finish sees the records of all.
  if (unfinished_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  sanitizer::acquire(&unfinished_);
  finished();
}

std::array<std::string_view, 1 + fan_out> branch::records() const noexcept {
  std::array<std::string_view, 1 + fan_out> all{own_};
  for (std::size_t index = 0; index < children_.size(); ++index) all[1 + index] = children_[index].records;
  return all;
}

void handle_tree_call(const message& arrived) { relay::start(std::make_shared<relay>(arrived)); }

}  // namespace corbel::rt::comm
