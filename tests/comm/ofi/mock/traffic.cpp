// The mock's messages, transfers, atomics and completions. A call that it does not check is null, and so crashes.
#include <rdma/fi_atomic.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <span>
#include <vector>

#include "tests/comm/ofi/mock/mock.hpp"

namespace mock {
namespace {

constexpr char scribble = 0x5a;

struct open_operation {
  bool is_receive;
  std::vector<int*> regions;
};

fi_ops_msg real_messages, own_messages;
fi_ops_rma real_transfers, own_transfers;
fi_ops_atomic real_atomics, own_atomics;
fi_ops_cq real_queue, own_queue;

// By context.
std::map<void*, open_operation>& open_operations = *new std::map<void*, open_operation>;
std::size_t open_receives = 0;
unsigned posts = 0;

// The contexts of messages that are yet to be reported as failed. Null for one that was injected.
std::deque<void*>& lost_messages = *new std::deque<void*>;

// A write that has completed early. It is its own context once it is posted.
struct late_write {
  fi_addr_t peer;
  fi_rma_iov remote;
  std::vector<char> bytes;
  bool posted = false;
};
std::list<late_write>& late_writes = *new std::list<late_write>;

std::size_t context_bytes() {
  if (has("context2")) return sizeof(fi_context2);
  return has("context") ? sizeof(fi_context) : 0;
}

bool must_try_again() { return has("disorder") && ++posts % 7 == 0; }

template <class Post>
ssize_t track(void* context, open_operation what, Post post) {
  require(context != nullptr && !open_operations.contains(context), "each open operation has a context of its own");
  const std::size_t open = what.is_receive ? open_receives : open_operations.size() - open_receives;
  require(open < (what.is_receive ? offered.receives : offered.transmits), "a queue is not overrun");
  if (must_try_again()) return -FI_EAGAIN;
  if (const ssize_t result = post(); result != 0) return result;
  std::memset(context, scribble, context_bytes());
  std::erase(what.regions, nullptr);
  for (int* const operations : what.regions) ++*operations;
  if (what.is_receive) ++open_receives;
  open_operations.emplace(context, std::move(what));
  return 0;
}

// Returns whether it was a receive.
bool finish(void* context) {
  const auto ended = open_operations.extract(context);
  if (ended.empty()) return false;
  const std::span lent(static_cast<const char*>(context), context_bytes());
  require(std::ranges::count(lent, scribble) == std::ssize(lent), "a context is the provider's until the completion");
  for (int* const operations : ended.mapped().regions) --*operations;
  if (ended.mapped().is_receive) --open_receives;
  return ended.mapped().is_receive;
}

// Uses the prefix, as a provider does, and returns what follows it.
char* after_prefix(const void* buffer, std::size_t bytes) {
  require(bytes >= offered.prefix, "a message has room for the prefix");
  auto* const start = static_cast<char*>(const_cast<void*>(buffer));
  std::memset(start, scribble, offered.prefix);
  return start + offered.prefix;
}

ssize_t post_receive(fid_ep* endpoint, void* buffer, std::size_t bytes, void* descriptor, fi_addr_t from,
                     void* context) {
  // Its region is not counted, since receives are still posted when the endpoint closes.
  check_local(buffer, bytes, descriptor, FI_RECV);
  return track(context, {true, {}}, [&] {
    return real_messages.recv(endpoint, after_prefix(buffer, bytes), bytes - offered.prefix, nullptr, from, context);
  });
}

ssize_t lose_message(void* context) {
  lost_messages.push_back(context);
  return 0;
}

ssize_t post_send(fid_ep* endpoint, const void* buffer, std::size_t bytes, void* descriptor, fi_addr_t to,
                  void* context) {
  require(bytes - offered.prefix <= offered.longest, "a message is at most max_msg_size");
  check_local(buffer, bytes, descriptor, FI_SEND);
  return track(context, {false, {}}, [&] {
    if (has("lossy")) return lose_message(context);
    return real_messages.send(endpoint, after_prefix(buffer, bytes), bytes - offered.prefix, nullptr, to, context);
  });
}

ssize_t post_inject(fid_ep* endpoint, const void* buffer, std::size_t bytes, fi_addr_t to) {
  require(bytes - offered.prefix <= offered.inject, "an injected message is at most inject_size");
  if (must_try_again()) return -FI_EAGAIN;
  if (has("lossy")) return lose_message(nullptr);
  static int injected = 0;
  const bool vanishes = has("vanish") && injected == 2;
  const ssize_t result =
      vanishes ? 0 : real_messages.inject(endpoint, after_prefix(buffer, bytes), bytes - offered.prefix, to);
  if (result == 0) ++injected;
  return result;
}

// For a write that completes early, a read stands in. So its completion is a real one, and a wrong key is refused.
ssize_t real_write(fid_ep* endpoint, const fi_msg_rma& request, std::uint64_t flags) {
  if (!writes_complete_early) return real_transfers.writemsg(endpoint, &request, flags);
  static char ignored;
  const fi_rma_iov& remote = request.rma_iov[0];
  const ssize_t result =
      real_transfers.read(endpoint, &ignored, 1, nullptr, request.addr, remote.addr, remote.key, request.context);
  const auto* const first = static_cast<const char*>(request.msg_iov[0].iov_base);
  if (result == 0) late_writes.push_back({request.addr, remote, {first, first + remote.len}});
  return result;
}

ssize_t real_read(fid_ep* endpoint, const fi_msg_rma& request, std::uint64_t flags) {
  for (late_write& each : late_writes) {
    if (each.posted || each.peer != request.addr) continue;
    const ssize_t result = real_transfers.write(endpoint, each.bytes.data(), each.bytes.size(), nullptr, each.peer,
                                                each.remote.addr, each.remote.key, &each);
    if (result != 0) return result;
    each.posted = true;
  }
  return real_transfers.readmsg(endpoint, &request, flags);
}

bool end_late_write(const fi_cq_msg_entry& entry) {
  return late_writes.remove_if([&](const late_write& each) { return &each == entry.op_context; }) != 0;
}

template <bool Writes>
ssize_t post_transfer(fid_ep* endpoint, const fi_msg_rma* request, std::uint64_t flags) {
  require(request->iov_count == 1 && request->rma_iov_count == 1, "a transfer has one buffer at each end");
  require(!Writes || writes_complete_early || (flags & FI_DELIVERY_COMPLETE) != 0,
          "a write is not taken to have arrived when it has left");
  const iovec& local = request->msg_iov[0];
  require(local.iov_len <= offered.longest, "a transfer is at most max_msg_size");
  int* const used = check_local(local.iov_base, local.iov_len, request->desc != nullptr ? request->desc[0] : nullptr,
                                Writes ? FI_WRITE : FI_READ);
  fi_rma_iov remote = request->rma_iov[0];
  remote.addr = real_address(remote.addr, remote.key);
  fi_msg_rma real = *request;
  real.desc = nullptr;
  real.rma_iov = &remote;
  return track(request->context, {false, {used}},
               [&] { return (Writes ? real_write : real_read)(endpoint, real, flags); });
}

std::size_t bytes_of(fi_datatype type) { return type == FI_INT32 || type == FI_UINT32 || type == FI_FLOAT ? 4 : 8; }

ssize_t post_fetch(fid_ep* endpoint, const void* operand, std::size_t count, void* operand_descriptor, void* result,
                   void* result_descriptor, fi_addr_t to, std::uint64_t address, std::uint64_t key, fi_datatype type,
                   fi_op op, void* context) {
  const std::size_t bytes = count * bytes_of(type);
  return track(context,
               {false,
                {check_local(operand, bytes, operand_descriptor, FI_WRITE),
                 check_local(result, bytes, result_descriptor, FI_READ)}},
               [&] {
                 return real_atomics.readwrite(endpoint, operand, count, nullptr, result, nullptr, to,
                                               real_address(address, key), key, type, op, context);
               });
}

ssize_t post_compare(fid_ep* endpoint, const void* operand, std::size_t count, void* operand_descriptor,
                     const void* expected, void* expected_descriptor, void* result, void* result_descriptor,
                     fi_addr_t to, std::uint64_t address, std::uint64_t key, fi_datatype type, fi_op op,
                     void* context) {
  const std::size_t bytes = count * bytes_of(type);
  return track(context,
               {false,
                {check_local(operand, bytes, operand_descriptor, FI_WRITE),
                 check_local(expected, bytes, expected_descriptor, FI_WRITE),
                 check_local(result, bytes, result_descriptor, FI_READ)}},
               [&] {
                 return real_atomics.compwrite(endpoint, operand, count, nullptr, expected, nullptr, result, nullptr,
                                               to, real_address(address, key), key, type, op, context);
               });
}

int is_fetch_valid(fid_ep* endpoint, fi_datatype type, fi_op op, std::size_t* count) {
  if (has("no_float_max") && type == FI_FLOAT && op == FI_MAX) return -FI_EOPNOTSUPP;
  return real_atomics.readwritevalid(endpoint, type, op, count);
}

ssize_t read_queue(fid_cq* queue, void* buffer, std::size_t room) {
  if (!lost_messages.empty()) return -FI_EAVAIL;
  const ssize_t count = real_queue.read(queue, buffer, room);
  if (count <= 0) return count;
  auto* const first = static_cast<fi_cq_msg_entry*>(buffer);
  const std::span entries(first, std::remove_if(first, first + count, end_late_write));
  for (fi_cq_msg_entry& entry : entries) {
    if (finish(entry.op_context)) entry.len += offered.prefix;
  }
  if (has("disorder")) std::ranges::reverse(entries);
  return entries.empty() ? -FI_EAGAIN : std::ssize(entries);
}

ssize_t read_error(fid_cq* queue, fi_cq_err_entry* entry, std::uint64_t flags) {
  if (!lost_messages.empty()) {
    entry->op_context = lost_messages.front();
    entry->flags = FI_MSG | FI_SEND;
    entry->err = FI_EHOSTUNREACH;
    lost_messages.pop_front();
    finish(entry->op_context);
    return 1;
  }
  const ssize_t count = real_queue.readerr(queue, entry, flags);
  if (count == 1) finish(entry->op_context);
  return count;
}

}  // namespace

void watch_completions(fid_cq& queue) {
  take_over(queue.ops, real_queue, own_queue).read = read_queue;
  own_queue.readerr = read_error;
}

void watch_traffic(fid_ep& endpoint) {
  take_over(endpoint.msg, real_messages, own_messages) = {};
  own_messages.recv = post_receive;
  own_messages.send = post_send;
  own_messages.inject = post_inject;
  take_over(endpoint.rma, real_transfers, own_transfers) = {};
  own_transfers.writemsg = post_transfer<true>;
  own_transfers.readmsg = post_transfer<false>;
  if (endpoint.atomic == nullptr) return;
  take_over(endpoint.atomic, real_atomics, own_atomics) = {};
  own_atomics.readwrite = post_fetch;
  own_atomics.compwrite = post_compare;
  own_atomics.readwritevalid = is_fetch_valid;
  own_atomics.compwritevalid = real_atomics.compwritevalid;
}

}  // namespace mock
