#include "rt/jit/build.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>

#include "rt/base/log.hpp"
#include "rt/base/text.hpp"
#include "rt/base/thread.hpp"
#include "rt/jit/child.hpp"
#include "rt/jit/entry.hpp"
#include "rt/jit/state.hpp"

namespace corbel::rt::jit {
namespace {

std::string first_error_in(const std::string& output) {
  constexpr std::size_t most_letters = 300;
  for (const std::string_view line : split(output, '\n')) {
    if (line.find("error") != std::string::npos) return printable(line.substr(0, most_letters));
  }
  return printable(output.substr(0, std::min(output.find('\n'), most_letters)));
}

std::tuple<std::time_t, long> time_of_change(const std::string& path) noexcept {
  struct stat found{};
  ::stat(path.c_str(), &found);
  return {found.st_ctim.tv_sec, found.st_ctim.tv_nsec};
}

std::vector<header_version> headers_listed(std::string_view rule, const std::string& source) {
  std::vector<header_version> headers;
  for (std::string& path : prerequisites_of(rule)) {
    if (path == source) continue;
    std::string digest = digest_of(read_file(path).value_or(""));
    // The compiler may have read an older text than that.
    if (time_of_change(path) > time_of_change(source)) digest = "changed";
    headers.push_back({std::move(path), std::move(digest)});
  }
  return headers;
}

// Never unloaded: a task may be in it at any time. Null if the file has gone, as when another process trims the cache.
corbel_kernel_code load_library(const std::string& path) {
  void* const library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* const code = library != nullptr ? ::dlsym(library, entry_point) : nullptr;
  if (code != nullptr) return reinterpret_cast<corbel_kernel_code>(code);
  const char* const said = ::dlerror();
  const std::string why = said != nullptr ? said : "";
  if (::access(path.c_str(), F_OK) != 0) return nullptr;
  const bool lacks_symbol = why.find("undefined symbol") != std::string::npos;
  throw kernel_refused(fmt::format("its code cannot be loaded: {}\n  {}", printable(why),
                                   lacks_symbol ? "A kernel can call only functions that its preamble defines."
                                                : "If programs may not run from there, choose another --jit-cache."));
}

}  // namespace

builder::builder(const jit_options& chosen, std::string job, int stop)
    : cache_(chosen), compiler_(chosen, stop), math_(chosen.math), job_(std::move(job)), stop_(stop) {}

corbel_kernel_code builder::build(const kernel_form& form, const specialisation& wanted) const {
  if (const auto objection = objection_to_text(form)) throw kernel_refused(*objection);
  const auto started = clock::now();
  const bool is_exact = form.is_exact_under(math_);
  recipe made{compiler_.command_for(form, is_exact), source_of(form, wanted, is_exact), compiler_.identity(), {}};
  for (const std::string& word : made.command) made.key += word + "\n";
  made.key += made.source;
  made.digest = digest_of(made.key);

  const char* how = "loaded";
  corbel_kernel_code code = load_if_current(made);
  if (code == nullptr) {
    const compile_lock alone(cache_, made.digest, stop_);
    code = load_if_current(made);
    if (code == nullptr) {
      repeat_failure(made);
      code = compile(form, made);
      how = "compiled";
    }
  }
  const std::chrono::duration<double, std::milli> taken = clock::now() - started;
  log_debug(fmt::format("{} {} in {:.1f} ms: {}/{}.so", how, form.title(), taken.count(), printable(cache_.name()),
                        made.digest));
  return code;
}

corbel_kernel_code builder::load_if_current(const recipe& wanted) const {
  const std::string file = wanted.digest + ".so";
  const std::optional<std::string> entry = cache_.read(file);
  return entry && is_current_entry(*entry, wanted.key) ? load_library(cache_.path_of(file)) : nullptr;
}

// A failure's file has the job, the message, and then the details. A later job tries again, since the cause
// may have been a full disk or a missing header.
constexpr std::string_view details_mark = "\n\n----\n";

void builder::repeat_failure(const recipe& wanted) const {
  const std::string record = cache_.read(wanted.digest + ".failed").value_or("");
  const std::string heading = fmt::format("job {}\n", job_);
  if (record.starts_with(heading))
    throw kernel_refused(record.substr(heading.size(), record.find(details_mark) - heading.size()));
}

corbel_kernel_code builder::compile(const kernel_form& form, const recipe& wanted) const {
  const work_directory work(cache_, wanted.digest);
  const std::string source = work.write("kernel.cpp", wanted.source);
  const std::string library = work.path() + "/kernel.so";
  const std::string rule = work.path() + "/kernel.d";
  // The user's flags come after the source, where a library that they name is of use.
  std::vector<std::string> words = wanted.command;
  words.insert(words.begin() + 1, {source, "-o", library, "-MD", "-MT", "kernel", "-MF", rule});
  child_outcome outcome = run_child({words, work.path(), compile_limit, stop_});
  std::optional<std::string> code = read_file(library);
  if (outcome.complaint.empty() && code && form.is_exact_under(math_)) {
    if (const auto flag = compiler_.flag_against_fusing(form, *code)) {
      words.push_back(*flag);
      outcome = run_child({words, work.path(), compile_limit, stop_});
      code = read_file(library);
    }
  }

  const std::optional<std::string> listed = read_file(rule);
  if (outcome.complaint.empty() && (!code || !listed)) outcome.complaint = "made no library";
  const auto refuse = [&](const std::string& message) {
    work.publish(wanted.digest + ".failed", fmt::format("job {}\n{}{}{}{}{}", job_, message, details_mark,
                                                        outcome.output, details_mark, wanted.key));
    cache_.trim();
    throw kernel_refused(message);
  };
  if (!outcome.complaint.empty()) {
    std::string message = fmt::format("{} {}\n", printable(words[0]), outcome.complaint);
    if (!outcome.output.empty()) message += fmt::format("  {}\n", first_error_in(outcome.output));
    message += fmt::format(
        "  A kernel sees only its parameters, its preamble and the standard library. All is in {}/{}.failed",
        printable(cache_.name()), wanted.digest);
    refuse(message);
  }
  if (const auto objection = objection_to_library(*code)) refuse(*objection);

  const std::string file = wanted.digest + ".so";
  work.publish(file, make_entry(std::move(*code), wanted.key, headers_listed(*listed, source)));
  ::unlink(cache_.path_of(wanted.digest + ".failed").c_str());
  corbel_kernel_code loaded = load_library(cache_.path_of(file));
  if (loaded == nullptr) loaded = load_library(library);
  cache_.trim();
  if (loaded == nullptr) throw kernel_refused("its code was removed from the cache before it could be loaded");
  return loaded;
}

}  // namespace corbel::rt::jit
