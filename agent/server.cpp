// The agent's main thread.
#include "agent/server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <grpcpp/version_info.h>
#include <malloc.h>
#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "agent/client.hpp"
#include "agent/metrics.hpp"
#include "agent/service.hpp"
#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/text.hpp"

namespace corbel::agent {
namespace {

constexpr int inherited_socket = 3;
constexpr const char* on_demand_idle_seconds = "30";
constexpr int milliseconds_between_checks = 500;
// Without a descriptor to spare, the agent could open neither another user's connection nor their pages.
constexpr std::size_t most_connections_of_a_user = 128;

// Blocks the signals that end the agent, for this thread and those that gRPC will start.
rt::unique_fd open_stop_signals() {
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGTERM);
  sigaddset(&stops, SIGINT);
  // A blocked signal is kept even if it is ignored, which would undo nohup.
  if (struct sigaction hangup{}; ::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
    sigaddset(&stops, SIGHUP);
  }
  std::signal(SIGPIPE, SIG_IGN);
  ::pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  rt::unique_fd signals(::signalfd(-1, &stops, SFD_CLOEXEC));
  if (!signals) rt::throw_errno("cannot wait for signals");
  return signals;
}

socket_name::listener take_socket(const socket_name& name, const server_options& options) {
  if (options.inherited_inode) return {rt::unique_fd(inherited_socket), *options.inherited_inode};
  const mode_t mode = options.run_directories.empty() ? 0600 : 0666;
  if (auto taken = name.listen(mode)) return std::move(*taken);

  // Otherwise `corbel agent` would fail for half a minute after any `corbel ps`.
  const std::optional<ino_t> holders_inode = name.inode();
  std::optional<agent_info> holder;
  try {
    holder = client({{.socket_path = name.path()}}).info();
  } catch (const rt::failure&) {
    // Nothing to do: it has just left, or it is no agent. The second try tells which.
  }
  const bool gives_way = holder && holder->idle_seconds > 0 && options.idle_limit.count() == 0;
  if (auto taken = name.listen(mode, gives_way ? holders_inode : std::nullopt)) return std::move(*taken);
  throw rt::failure(
      CORBEL_BAD_STATE,
      fmt::format("{} already listens on {}\n  Use that one, or give this one another socket with --listen.",
                  holder ? fmt::format("an agent (pid {})", holder->pid) : "another process",
                  rt::printable(name.path())));
}

void accept_clients(int listener, service& calls, bool from_anyone) {
  for (;;) {
    rt::unique_fd connection(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!connection) break;
    const std::optional<uid_t> user = peer_user(connection.get());
    if (!user) continue;
    const bool is_welcome =
        is_trusted_peer(connection.get()) || (from_anyone && calls.connections_of(*user) < most_connections_of_a_user);
    if (is_welcome) calls.add_client(std::move(connection), *user);
  }
  // Out of descriptors, the listener stays readable.
  if (errno != EAGAIN) std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

// Returns the exit status.
int accept_until_stopped(int signals, const socket_name& name, const socket_name::listener& own, service& calls,
                         const server_options& options) {
  const bool stays = options.idle_limit.count() == 0;
  for (;;) {
    std::array<pollfd, 2> events{{{signals, POLLIN, 0}, {own.socket.get(), POLLIN, 0}}};
    ::poll(events.data(), events.size(), milliseconds_between_checks);
    if (events[0].revents != 0) return EXIT_SUCCESS;
    if (events[1].revents != 0) accept_clients(own.socket.get(), calls, !options.run_directories.empty());
    const bool reachable = name.inode() == own.inode;
    if (!stays && (!reachable || calls.idle_time() >= options.idle_limit)) return EXIT_SUCCESS;
    if (!reachable) {
      rt::write_to_stderr(fmt::format("corbel: the agent's socket {} was removed\n", rt::printable(name.path())));
      return EXIT_FAILURE;
    }
  }
}

directory_finder directories_for(const server_options& options) {
  if (options.run_directories.empty()) return own_directories();
  // Root's groups would otherwise count while it acts as a user. A user namespace may forbid this.
  ::setgroups(0, nullptr);
  return directories_matching(options.run_directories);
}

void announce(const server_options& options) {
  std::string lines = fmt::format("corbel: the agent listens on unix:{}\n", rt::printable(options.socket_path));
  for (const address& each : options.tcp) {
    lines += fmt::format("corbel: the agent listens with TLS on {}\n", each.host_and_port());
  }
  if (options.metrics)
    lines += fmt::format("corbel: metrics are at http://{}/metrics\n", options.metrics->host_and_port());
  rt::write_to_stderr(lines);
}

// The service knows a local caller by the name "fd:N" of its connection. With this experiment, a newer gRPC gives the
// socket's address instead, which tells nothing, and every such caller is refused. Before gRPC starts.
void keep_names_of_connections() {
#if GRPC_CPP_VERSION_MINOR >= 65
  const char* const chosen = std::getenv("GRPC_EXPERIMENTS");
  const std::string all = fmt::format("{},-event_engine_for_all_other_endpoints", chosen != nullptr ? chosen : "");
  ::setenv("GRPC_EXPERIMENTS", all.c_str() + (all.front() == ',' ? 1 : 0), 1);
#endif
}

}  // namespace

void serve(server_options options) {
  keep_names_of_connections();
  const rt::unique_fd signals = open_stop_signals();
  // Or each of gRPC's threads would keep an arena as large as the largest answer that it has made.
  ::mallopt(M_ARENA_MAX, 1);
  allow_many_connections();
  observer jobs(directories_for(options));
  service calls(jobs, options.tcp, options.keys, options.idle_limit);
  std::optional<metrics_server> metrics;
  if (options.metrics)
    options.metrics->port = metrics.emplace(jobs, *options.metrics, options.metrics_name_jobs).port();

  const socket_name name(options.socket_path);
  const socket_name::listener own = take_socket(name, options);
  std::filesystem::current_path("/");  // or it would keep a file system busy
  announce(options);
  const int status = accept_until_stopped(signals.get(), name, own, calls, options);

  // The socket goes first, so that no client connects to an agent that is leaving.
  name.remove(own);
  jobs.store_histories();
  calls.stop();
  std::_Exit(status);
}

void start_on_demand(const socket_name& name) {
  const std::optional<socket_name::listener> own = name.listen();
  if (!own) return;

  // A command that looks seldom starts an agent each time, and never waits for one.
  struct sigaction no_zombies{};
  no_zombies.sa_handler = SIG_DFL;
  no_zombies.sa_flags = SA_NOCLDWAIT;
  ::sigaction(SIGCHLD, &no_zombies, nullptr);

  // The agent outlives this command, so it must hold none of its pipes, nor share its terminal's signals.
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, own->socket.get(), inherited_socket);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    ::posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
  }
  ::posix_spawn_file_actions_addclosefrom_np(&files, inherited_socket + 1);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  const std::string inode = std::to_string(own->inode);
  const std::array<const char*, 7> arguments{
      "corbel", "agent", "--exit-when-idle", on_demand_idle_seconds, "--inherited-inode", inode.c_str(), nullptr};
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").string();
  const int problem =
      ::posix_spawn(nullptr, program.c_str(), &files, &attributes, const_cast<char* const*>(arguments.data()), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (problem != 0) {
    name.remove(*own);
    errno = problem;
    rt::throw_errno("cannot start an agent");
  }
}

}  // namespace corbel::agent
