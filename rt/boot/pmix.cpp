// A PMIx client. The library counts its users, so the program's MPI may start and stop before, during or after Corbel.
#include <dlfcn.h>
#include <fmt/core.h>
#include <pmix.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <thread>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/base/thread.hpp"
#include "rt/boot/environment.hpp"
#include "rt/boot/launcher.hpp"
#include "rt/boot/loss.hpp"

namespace corbel::rt::boot {
namespace {

constexpr const char* pmix_soname = "libpmix.so.2";

class pmix_library {
  void* handle_ = open();

  static void* open() {
    errno = 0;
    void* const handle = ::dlopen(pmix_soname, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (handle != nullptr) return handle;
    // The loader's own words would not say so.
    if (errno == ENOMEM) throw_errno("PMIx cannot be loaded");
    throw failure(CORBEL_SYSTEM_ERROR,
                  fmt::format("a PMIx launcher started this program, but PMIx cannot be loaded: {}\n"
                              "  Install libpmix on every host, or add its folder to LD_LIBRARY_PATH.",
                              ::dlerror()));
  }

  template <class Function>
  Function* find(const char* name) const {
    void* const found = ::dlsym(handle_, name);
    if (found == nullptr) throw failure(CORBEL_SYSTEM_ERROR, fmt::format("{} has no function {}", pmix_soname, name));
    return reinterpret_cast<Function*>(found);
  }

 public:
#define CORBEL_PMIX_ENTRY(member, name) decltype(name)* member = find<decltype(name)>(#name)
  CORBEL_PMIX_ENTRY(init, PMIx_Init);
  CORBEL_PMIX_ENTRY(finalize, PMIx_Finalize);
  CORBEL_PMIX_ENTRY(put, PMIx_Put);
  CORBEL_PMIX_ENTRY(commit, PMIx_Commit);
  CORBEL_PMIX_ENTRY(fence, PMIx_Fence);
  CORBEL_PMIX_ENTRY(get, PMIx_Get);
  CORBEL_PMIX_ENTRY(register_handler, PMIx_Register_event_handler);
  CORBEL_PMIX_ENTRY(error_string, PMIx_Error_string);
#undef CORBEL_PMIX_ENTRY
};

// PMIx's own macros for this call into the library. Both kinds of value that are read here come from malloc.
struct value_deleter {
  void operator()(pmix_value_t* value) const noexcept {
    if (value->type == PMIX_BYTE_OBJECT) std::free(value->data.bo.bytes);
    std::free(value);
  }
};
using owned_value = std::unique_ptr<pmix_value_t, value_deleter>;

void on_server_lost(std::size_t /*handler*/, pmix_status_t /*event*/, const pmix_proc_t* /*source*/,
                    pmix_info_t* /*info*/, std::size_t /*infos*/, pmix_info_t* /*results*/, std::size_t /*count*/,
                    pmix_event_notification_cbfunc_fn_t pass_on, void* chain) {
  report_loss("its launcher has gone away");
  // Not "complete": the program's MPI may have a handler too.
  if (pass_on != nullptr) pass_on(PMIX_SUCCESS, nullptr, 0, nullptr, nullptr, chain);
}

// Nothing if the program has no MPI.
std::optional<bool> ask_mpi(const char* question) noexcept {
  auto* const ask = reinterpret_cast<int (*)(int*)>(::dlsym(RTLD_DEFAULT, question));
  int answer = 0;
  return ask != nullptr && ask(&answer) == 0 ? std::optional(answer != 0) : std::nullopt;
}

bool mpi_may_start() noexcept { return !ask_mpi("MPI_Initialized").value_or(true); }
bool mpi_has_stopped() noexcept { return ask_mpi("MPI_Finalized").value_or(false); }

pmix_info_t flag_named(std::string_view key) noexcept {
  pmix_info_t made{};
  key.copy(made.key, PMIX_MAX_KEYLEN);
  made.value.type = PMIX_BOOL;
  made.value.data.flag = true;
  return made;
}

void finalize_at_exit(int /*status*/, void* finalize) {
  if (!is_forked()) reinterpret_cast<decltype(&PMIx_Finalize)>(finalize)(nullptr, 0);
}

class pmix_client final : public launcher {
 public:
  explicit pmix_client(identity& who) {
    // PMIx's thread inherits its creator's signal mask, and must not take the program's signals.
    pmix_status_t status = PMIX_ERROR;
    start_thread("corbel-pmix", [&] { status = library_.init(&self_, nullptr, 0); }).join();
    if (status != PMIX_SUCCESS) {
      throw failure(CORBEL_PEER_LOST,
                    fmt::format("PMIX_NAMESPACE is set, but the launcher's PMIx server does not answer ({})\n"
                                "  To run the program as a job of its own, start it with `corbel run`.",
                                library_.error_string(status)));
    }
    locales_ = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32)->data.uint32;
    if (locales_ > max_locales || self_.rank >= locales_) {
      throw failure(CORBEL_BAD_ARGUMENT, fmt::format("the launcher named locale {} of {}, and a job has at most {}",
                                                     self_.rank, locales_, max_locales));
    }
    who.locale = static_cast<int>(self_.rank);
    who.locales = static_cast<int>(locales_);

    // Without a callback the call blocks, and returns the handler's number.
    pmix_status_t lost = PMIX_ERR_LOST_CONNECTION;
    status = library_.register_handler(&lost, 1, nullptr, 0, on_server_lost, nullptr, nullptr);
    if (status < 0) check(status, "PMIx_Register_event_handler");
    if (mpi_has_stopped()) await_host_mates();
  }

  std::vector<std::string> all_gather(std::string_view mine) override {
    const std::string key = fmt::format("corbel.{}", rounds_++);
    publish(key.c_str(), mine);
    const pmix_info_t collect = flag_named(PMIX_COLLECT_DATA);
    check(library_.fence(nullptr, 0, &collect, 1), "PMIx_Fence");

    std::vector<std::string> all(locales_);
    for (pmix_rank_t rank = 0; rank < locales_; ++rank) {
      const owned_value theirs = get(rank, key.c_str(), PMIX_BYTE_OBJECT);
      if (theirs->data.bo.size > 1) all[rank].assign(theirs->data.bo.bytes, theirs->data.bo.size - 1);
    }
    return all;
  }

  void barrier() override { check(library_.fence(nullptr, 0, nullptr, 0), "PMIx_Fence"); }

  // The launcher learns of leaks from locale 0's exit status.
  void finish(bool /*fail_for_leaks*/) override {
    // PMIx cannot be started again once its last user has stopped it.
    if (!mpi_may_start() || ::on_exit(finalize_at_exit, reinterpret_cast<void*>(library_.finalize)) != 0) {
      library_.finalize(nullptr, 0);
    }
  }

  [[nodiscard]] int channel() const noexcept override { return -1; }
  void detach() noexcept override {}

 private:
  void publish(const char* key, std::string_view bytes) const {
    // PMIx does not carry an empty value.
    std::string padded = std::string(bytes) + '.';
    pmix_value_t value{};
    value.type = PMIX_BYTE_OBJECT;
    value.data.bo = {padded.data(), padded.size()};
    check(library_.put(PMIX_GLOBAL, key, &value), "PMIx_Put");
    check(library_.commit(), "PMIx_Commit");
  }

  // A host's server drops a client from every open fence when a connection of its closes, even one that MPI_Finalize
  // closes. So no fence may open until each locale of this host has connected again.
  void await_host_mates() const {
    // What PMIx says of a host's ranks is missing or wrong on a second connection.
    const std::uint64_t mates = mpirun_ranks_on_this_host();
    constexpr const char* key = "corbel.back";
    publish(key, {});
    // Before a fence, the server has the values of its own host alone.
    const pmix_info_t at_once = flag_named(PMIX_IMMEDIATE);
    for (std::uint64_t back = 0; back < mates; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
      back = 0;
      pmix_proc_t peer = self_;
      for (peer.rank = 0; peer.rank < locales_; ++peer.rank) {
        pmix_value_t* found = nullptr;
        const pmix_status_t status = library_.get(&peer, key, &at_once, 1, &found);
        if (status == PMIX_ERR_NOT_FOUND) continue;
        check(status, "PMIx_Get");
        const owned_value freed(found);
        ++back;
      }
    }
  }

  void check(pmix_status_t status, const char* call) const {
    if (status == PMIX_SUCCESS) return;
    throw failure(CORBEL_PEER_LOST, fmt::format("{} failed ({}): a locale or the launcher may have ended", call,
                                                library_.error_string(status)));
  }

  [[nodiscard]] owned_value get(pmix_rank_t rank, const char* key, pmix_data_type_t type) const {
    pmix_proc_t owner = self_;
    owner.rank = rank;
    pmix_value_t* found = nullptr;
    check(library_.get(&owner, key, nullptr, 0, &found), "PMIx_Get");
    owned_value value(found);
    if (!value || value->type != type) check(PMIX_ERR_TYPE_MISMATCH, "PMIx_Get");
    return value;
  }

  pmix_library library_;
  pmix_proc_t self_{};
  std::uint32_t locales_ = 0;
  unsigned rounds_ = 0;
};

}  // namespace

std::unique_ptr<launcher> join_pmix(identity& who) { return std::make_unique<pmix_client>(who); }

}  // namespace corbel::rt::boot
