// Feeds each parser damaged inputs, in a process of its own. Each must be read or refused, in bounded time and memory.
//
//   parser_fuzzer INPUTS SEED [TARGET...]
//   parser_fuzzer --replay FILE TARGET
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>

#include "cli/job_options.hpp"
#include "rt/base/bytes.hpp"
#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"
#include "tests/fuzz/mutations.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/process.hpp"

extern "C" const char* __asan_default_options() { return "max_allocation_size_mb=1024:hard_rss_limit_mb=2048"; }

namespace corbel::fuzz {
namespace {

namespace fs = std::filesystem;

// For one input. The time is the processor's, so other load does not count.
constexpr int most_seconds = 20;
constexpr rlim_t most_memory = rlim_t{1} << 30U;

constexpr std::size_t most_kept = 512;
constexpr std::size_t most_kept_bytes = 16384;

void overwrite(const rt::unique_fd& file, std::string_view contents) {
  const auto bytes = static_cast<ssize_t>(contents.size());
  expect(::pwrite(file.get(), contents.data(), contents.size(), 0) == bytes && ::ftruncate(file.get(), bytes) == 0,
         "the fuzzer can write its files");
}

// Nothing if the input was read.
std::optional<std::string> refusal_of(const target& parser, std::string_view input) {
  put_file(input_file, input);
  // Of the exact size, so that a sanitizer sees a read past the end.
  const std::vector<char> copy(input.begin(), input.end());
  const itimerval limit{{}, {most_seconds, 0}};
  ::setitimer(ITIMER_VIRTUAL, &limit, nullptr);
  try {
    parser.read({copy.empty() ? "" : copy.data(), copy.size()});
    return std::nullopt;
  } catch (const rt::failure& refusal) {
    return refusal.what();
  } catch (const cli::usage_error& refusal) {
    return refusal.what();
  }
}

// Its plain words, less what it quotes of the input.
std::string kind_of(std::string_view refusal) {
  std::string kind;
  bool is_quoted = false;
  for (const char letter : refusal.substr(0, 120)) {
    if (letter == '"' || letter == '\'') is_quoted = !is_quoted;
    if (!is_quoted && std::islower(static_cast<unsigned char>(letter)) != 0) kind += letter;
  }
  return kind;
}

// An input that is read, or refused in new words, has come far and is kept for further damage.
void fuzz_one(const target& parser, std::size_t inputs, std::uint64_t seed) {
  const std::vector<std::string> seeds = parser.seeds();
  for (const std::string& each : seeds) {
    if (const auto refusal = refusal_of(parser, each)) throw std::logic_error("a seed is refused: " + *refusal);
  }
  for (const std::string& each : parser.hard_cases) refusal_of(parser, each);
  mutations random(rt::hash_bytes(parser.name, seed));
  std::vector<std::string> kept = seeds;
  std::set<std::string> kinds;
  std::size_t read = 0;
  for (std::size_t count = 0; count < inputs; ++count) {
    std::string input = random.below(2) == 0 ? seeds[random.below(seeds.size())] : kept[random.below(kept.size())];
    for (std::size_t changes = 1 + random.below(1 + random.below(4)); changes > 0; --changes) {
      random.apply(input, seeds[random.below(seeds.size())]);
    }
    const std::optional<std::string> refusal = refusal_of(parser, input);
    if (!refusal) ++read;
    if ((refusal && !kinds.insert(kind_of(*refusal)).second) || input.size() > most_kept_bytes) continue;
    (kept.size() < most_kept ? kept.emplace_back() : kept[random.below(most_kept)]) = std::move(input);
  }
  std::printf("%-20s %9zu read %9zu refused, in %zu ways\n", parser.name.c_str(), read, inputs - read, kinds.size());
}

// If it fails, the input is left in the current folder.
bool survives(const target& parser, const std::function<void()>& trial) {
  const test::scratch_dir folder;
  std::fflush(stdout);
  const pid_t child = ::fork();
  if (child == 0) {
    fs::current_path(folder.path());
    const rlimit memory{most_memory, most_memory};
    if (!IS_SANITIZED) ::setrlimit(RLIMIT_AS, &memory);
    trial();
    std::exit(0);
  }
  int status = 0;
  expect(child > 0 && ::waitpid(child, &status, 0) == child, "the fuzzer can start a process");
  if (status == 0) return true;
  const std::string saved = fs::absolute(parser.name + ".crash");
  rt::replace_file(saved, rt::read_file(folder.path() + "/" + input_file).value_or(""));
  std::printf("%-20s FAILED: %s\n  Again: parser_fuzzer --replay %s %s\n", parser.name.c_str(),
              WIFSIGNALED(status) ? ::strsignal(WTERMSIG(status)) : "see above", saved.c_str(), parser.name.c_str());
  return false;
}

int run(std::span<char*> words) {
  std::vector<target> all;
  for (const auto group : {job_targets, file_targets, code_targets, lint_targets, agent_targets}) {
    for (target& each : group()) all.push_back(std::move(each));
  }
  const bool replays = words.size() == 3 && std::string_view(words[0]) == "--replay";
  const std::optional<std::string> stored = replays ? rt::read_file(words[1]) : std::nullopt;
  const bool has_numbers = words.size() >= 2 && rt::parse_count(words[0]) && rt::parse_count(words[1]);
  const std::set<std::string_view> named(words.begin() + std::min<std::ptrdiff_t>(2, std::ssize(words)), words.end());
  const auto exists = [&](std::string_view name) { return std::ranges::count(all, name, &target::name) != 0; };
  if ((!stored && !has_numbers) || !std::ranges::all_of(named, exists)) {
    std::printf("usage: parser_fuzzer INPUTS SEED [TARGET...]\n       parser_fuzzer --replay FILE TARGET\ntargets:");
    for (const target& each : all) std::printf(" %s", each.name.c_str());
    std::printf("\n");
    return 2;
  }
  int status = 0;
  for (const target& each : all) {
    const auto trial = [&] {
      if (!stored) return fuzz_one(each, std::stoull(words[0]) / each.cost, std::stoull(words[1]));
      each.seeds();
      std::puts(rt::printable(refusal_of(each, *stored).value_or("it was read").substr(0, 400)).c_str());
    };
    if ((named.empty() || named.contains(each.name)) && !survives(each, trial)) status = 1;
  }
  return status;
}

}  // namespace

void expect(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "it is not so that %s\n", promise);
  std::abort();
}

std::string sample(const std::string& path) { return rt::read_file(CORBEL_SOURCE_DIR "/" + path).value(); }

void put_file(const std::string& path, std::string_view contents) {
  if (path.find('/') != std::string::npos) fs::create_directories(fs::path(path).parent_path());
  // Not O_TRUNC, after which ext4 writes the file out when it is closed.
  overwrite(rt::unique_fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0700)), contents);
}

std::string take_field(std::string_view& input, char separator) {
  std::string field(input.substr(0, input.find(separator)));
  input.remove_prefix(std::min(input.size(), field.size() + 1));
  return field;
}

std::string without_slashes(std::string_view input) {
  std::string text(input);
  std::ranges::replace(text, '/', '_');
  return text;
}

}  // namespace corbel::fuzz

int main(int count, char** words) { return corbel::fuzz::run({words + 1, words + count}); }
