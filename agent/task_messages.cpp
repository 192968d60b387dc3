// Field by field. A number that is out of range becomes one that `tidy` drops.
#include "agent/task_messages.hpp"

#include <algorithm>

#include "rt/base/process.hpp"

namespace corbel::agent {
namespace {

using rt::telemetry::call_end;
using rt::telemetry::code_line;
using rt::telemetry::code_place;
using rt::telemetry::task_entry;
using rt::telemetry::valid_utf8;

int bounded(std::uint32_t value) { return static_cast<int>(std::min(value, std::uint32_t{rt::max_locales})); }
std::uint32_t unsigned_of(int value) { return static_cast<std::uint32_t>(value); }

void fill_line(v1::Line& message, const code_line& from) {
  message.set_file(valid_utf8(from.file));
  message.set_line(from.line);
}
code_line line_in(const v1::Line& message) { return {message.file(), message.line()}; }

void fill_call(v1::CallEnd& message, const call_end& from) {
  if (from.locale != call_end::many) message.set_locale(unsigned_of(from.locale));
  message.set_number(from.number);
}
call_end call_in(const v1::CallEnd& message) {
  return {message.has_locale() ? bounded(message.locale()) : call_end::many, message.number()};
}

void fill_entry(v1::TaskEntry& message, const task_entry& from) {
  message.set_count(from.count);
  message.set_kind(static_cast<v1::TaskKind>(static_cast<int>(from.kind) + 1));
  message.set_state(static_cast<v1::TaskState>(static_cast<int>(from.state) + 1));
  if (from.worker >= 0) message.set_worker(unsigned_of(from.worker));
  fill_line(*message.mutable_begun_at(), from.begun_at);
  for (const code_place& place : from.stack) {
    v1::ReturnAddress& added = *message.add_stack();
    if (place.module != code_place::in_no_module) added.set_module(place.module);
    added.set_offset(place.offset);
  }
  message.set_seconds(from.seconds);
  message.set_least_seconds(from.least_seconds);
  message.set_waits_for(valid_utf8(from.waits_for));
  fill_line(*message.mutable_waits_at(), from.waits_at);
  message.set_has_deadline(from.has_deadline);
  message.mutable_awaited()->Add(from.awaited.begin(), from.awaited.end());
  message.set_awaits_holder(from.awaits_holder);
  for (const call_end& call : from.calls) fill_call(*message.add_calls(), call);
  if (from.serves) fill_call(*message.mutable_serves(), *from.serves);
  if (from.awaited_locale) message.set_awaited_locale(unsigned_of(*from.awaited_locale));
  if (!from.meeting) return;
  v1::Meeting& meeting = *message.mutable_meeting();
  meeting.set_team(from.meeting->team);
  meeting.set_number(from.meeting->number);
  for (const rt::telemetry::locale_run& run : from.meeting->members) {
    v1::LocaleRange& added = *meeting.add_members();
    added.set_lowest(unsigned_of(run.first));
    added.set_highest(unsigned_of(run.last));
  }
}

task_entry entry_in(const v1::TaskEntry& message) {
  task_entry made;
  made.count = message.count();
  made.kind = static_cast<rt::telemetry::task_kind>(unsigned_of(message.kind()) - 1);
  made.state = static_cast<rt::telemetry::task_state>(unsigned_of(message.state()) - 1);
  if (message.has_worker()) made.worker = bounded(message.worker());
  made.begun_at = line_in(message.begun_at());
  for (const v1::ReturnAddress& place : message.stack()) {
    made.stack.push_back({place.has_module() ? place.module() : code_place::in_no_module, place.offset()});
  }
  made.seconds = message.seconds();
  made.least_seconds = message.least_seconds();
  made.waits_for = message.waits_for();
  made.waits_at = line_in(message.waits_at());
  made.has_deadline = message.has_deadline();
  made.awaited.assign(message.awaited().begin(), message.awaited().end());
  made.awaits_holder = message.awaits_holder();
  for (const v1::CallEnd& call : message.calls()) made.calls.push_back(call_in(call));
  if (message.has_serves()) made.serves = call_in(message.serves());
  if (message.has_awaited_locale()) made.awaited_locale = bounded(message.awaited_locale());
  if (!message.has_meeting()) return made;
  made.meeting = {message.meeting().team(), message.meeting().number(), {}};
  for (const v1::LocaleRange& run : message.meeting().members()) {
    made.meeting->members.push_back({bounded(run.lowest()), bounded(run.highest())});
  }
  return made;
}

void fill_locale(v1::LocaleTasks& message, const locale_tasks& from) {
  message.set_locale(unsigned_of(from.locale));
  message.set_missing(valid_utf8(from.missing));
  message.set_taken_ns(from.taken);
  message.set_has_ended(from.has_ended);
  for (const task_entry& each : from.list.entries) fill_entry(*message.add_entries(), each);
  for (const rt::telemetry::task_module& each : from.list.modules) {
    v1::Module& added = *message.add_modules();
    added.set_path(each.path);
    added.set_build_id(each.build_id);
  }
  for (const rt::telemetry::team_count& each : from.list.teams) {
    v1::TeamCount& added = *message.add_teams();
    added.set_team(each.team);
    added.set_meetings(each.meetings);
  }
  message.set_unlisted(from.list.unlisted);
  message.set_abridged(from.list.is_abridged);
}

locale_tasks locale_in(const v1::LocaleTasks& message) {
  locale_tasks made{bounded(message.locale()), message.missing(), message.taken_ns(), message.has_ended()};
  for (const v1::TaskEntry& each : message.entries()) made.list.entries.push_back(entry_in(each));
  for (const v1::Module& each : message.modules()) made.list.modules.push_back({each.path(), each.build_id()});
  for (const v1::TeamCount& each : message.teams()) made.list.teams.push_back({each.team(), each.meetings()});
  made.list.unlisted = message.unlisted();
  made.list.is_abridged = message.abridged();
  tidy(made.list);
  return made;
}

}  // namespace

void fill(v1::Tasks& message, const job_tasks& from) {
  message.set_job(valid_utf8(from.job));
  for (const locale_tasks& each : from.locales) fill_locale(*message.add_locales(), each);
}

job_tasks model_of(const v1::Tasks& message) {
  job_tasks made{message.job(), {}, {}};
  for (const v1::LocaleTasks& each : message.locales()) {
    if (made.locales.empty() || made.locales.back().locale < bounded(each.locale())) {
      made.locales.push_back(locale_in(each));
    }
  }
  return made;
}

}  // namespace corbel::agent
