// On the owner an accessor runs as a handler, so that it needs no free worker. A handler cannot fetch anything, so one
// that lacks a vector subscript gives up and names it. The caller then sends it along, this time and from then on.
#include "backends/coarray/accessor.hpp"

#include <corbel/abi/remote.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csetjmp>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "backends/coarray/statement.hpp"

namespace corbel::caf {
namespace {

using any_function = void (*)();
using getter = void (*)(void* extras, const int* caller, void* result, std::int32_t* is_fresh, void* coarray,
                        const void* token, std::size_t offset, std::size_t* first_length, std::size_t* second_length);
using receiver = void (*)(void* extras, const int* caller, void* coarray, void* source, const void* token,
                          std::size_t offset, const std::size_t* first_length, const std::size_t* second_length);
using inquirer = void (*)(void* extras, const int* caller, std::int32_t* result, void* coarray, const void* token,
                          std::size_t offset);

struct registered_accessor {
  int hash;
  any_function function;
};

// Constructors fill it, one at a time. Release and acquire on the count: a handler may read while a library is loaded.
constinit std::array<registered_accessor, 1U << 18U> accessors{};
constinit std::atomic<int> accessor_count{0};

template <class Function>
Function accessor_at(int index) {
  if (index < 0 || index >= accessor_count.load(std::memory_order_acquire)) {
    refuse("the images have not loaded the same Fortran libraries");
  }
  return reinterpret_cast<Function>(accessors[static_cast<std::size_t>(index)].function);
}

// Parts of a message, each aligned to 16.
class message_writer {
 public:
  void add(const void* data, std::size_t bytes) {
    text_.append(static_cast<const char*>(data), bytes);
    text_.append(-bytes % 16, '\0');
  }
  void add(const parcel& value) {
    const std::size_t sizes[] = {value.shape.head.bytes_of_descriptor(), value.bytes, value.length};
    add(sizes, sizeof sizes);
    add(&value.shape, sizes[0]);
    if (value.bytes != 0) add(value.shape.head.data, value.bytes);
  }
  [[nodiscard]] const std::string& text() const noexcept { return text_; }

 private:
  std::string text_;
};

class message_reader {
 public:
  message_reader(const void* data, std::size_t bytes) noexcept : next_(static_cast<const char*>(data)), left_(bytes) {}

  void* borrow(std::size_t bytes) {
    const std::size_t padded = bytes + -bytes % 16;
    if (bytes > left_ || padded > left_) refuse("a message between images is cut short");
    left_ -= padded;
    return const_cast<char*>(std::exchange(next_, next_ + padded));
  }
  void copy(void* into, std::size_t bytes) { std::memcpy(into, borrow(bytes), bytes); }
  void borrow(parcel& value) {
    std::size_t sizes[3];
    copy(sizes, sizeof sizes);
    copy(&value.shape, std::min(sizes[0], sizeof value.shape));
    value.shape.head.data = borrow(value.bytes = sizes[1]);
    value.length = sizes[2];
  }
  void copy(parcel& value) {
    borrow(value);
    value.owned = make_buffer(value.bytes, 1);
    value.shape.head.data = std::memcpy(value.owned.get(), value.shape.head.data, value.bytes);
  }
  [[nodiscard]] bool is_done() const noexcept { return left_ == 0; }

 private:
  const char* next_;
  std::size_t left_;
};

// What the token that an accessor is given points to. Its lowest bit is set.
struct extras_source {
  void* extras;
  // On the owner: the vectors that came along, and the way out if one is missing.
  const message_reader* sent = nullptr;
  std::jmp_buf* give_up = nullptr;
  int* missing = nullptr;

  [[nodiscard]] const void* token() const noexcept { return reinterpret_cast<const char*>(this) + 1; }
};

// No object in its frame has a destructor, since `get_from_extras` may jump out of it.
void run(const accessor_use& what, void* start, const extras_source& source, parcel& value) {
  constexpr int caller = 1;  // only ever passed back with the token
  full_descriptor described;
  void* coarray = what.is_by_pointer ? &start : start;
  if (what.shape != nullptr) {
    std::memcpy(&described, what.shape, what.shape->bytes_of_descriptor());
    described.head.data = start;
    coarray = &described;
  }
  descriptor_head& head = value.shape.head;
  std::size_t coarray_length = what.coarray_length;
  if (what.role == accessor_role::inquire) {
    std::int32_t result = 0;
    accessor_at<inquirer>(what.function)(what.extras, &caller, &result, coarray, source.token(), 0);
    value.length = result != 0 ? 1 : 0;
  } else if (what.role == accessor_role::send) {
    // It takes one length for each of the two that is of type character.
    accessor_at<receiver>(what.function)(what.extras, &caller, coarray, head.rank != 0 ? &head : head.data,
                                         source.token(), 0, what.is_character ? &coarray_length : &value.length,
                                         &value.length);
  } else {
    std::int32_t is_fresh = 0;
    if (what.gives_array) value.shape = {};
    accessor_at<getter>(what.function)(what.extras, &caller, what.gives_array ? static_cast<void*>(&head) : &head.data,
                                       &is_fresh, coarray, source.token(), 0, &value.length, &coarray_length);
    if (is_fresh != 0) value.owned.reset(static_cast<std::byte*>(head.data));
    if (head.data == nullptr) refuse("a component is not allocated or associated on the other image");
    value.bytes =
        what.gives_array ? head.count() * head.element_bytes : what.scalar_bytes * (what.has_length ? value.length : 1);
  }
}

// The function that gives the vector which is missing, or -1 if the accessor ran to its end.
int try_run(const accessor_use& what, const message_reader& vectors, parcel& value) {
  std::jmp_buf give_up;
  // Not an automatic variable, whose value the jump would leave undefined.
  static thread_local int missing;
  missing = -1;
  if (setjmp(give_up) == 0)
    run(what, corbel_gptr_local(what.start), {what.extras, &vectors, &give_up, &missing}, value);
  return missing;
}

corbel_status serve_access(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  try {
    message_reader request(argument, bytes);
    accessor_use what{};
    parcel shape;
    parcel value;
    request.copy(&what, sizeof what);
    request.borrow(shape);
    if (what.shape != nullptr) what.shape = &shape.shape.head;
    what.extras = request.borrow(what.extra_bytes);
    request.borrow(value);

    const int missing = try_run(what, request, value);
    if (missing < 0 && what.role == accessor_role::send) return CORBEL_OK;
    message_writer answer;
    answer.add(&missing, sizeof missing);
    if (missing < 0) answer.add(value);
    return corbel_reply_write(reply, answer.text().data(), answer.text().size());
  } catch (...) {
    return fail_handler();
  }
}

struct awaited_answer {
  parcel& value;
  int missing = -1;
};

corbel_status take_answer(void* awaited, int /*locale*/, const void* data, std::size_t bytes) noexcept {
  auto& [value, missing] = *static_cast<awaited_answer*>(awaited);
  try {
    message_reader answer(data, bytes);
    answer.copy(&missing, sizeof missing);
    if (missing < 0) answer.copy(value);
    return CORBEL_OK;
  } catch (...) {
    return fail_handler();
  }
}

// The functions that give the vectors which an accessor has asked for. Adds `another` unless that is negative.
std::vector<int> vectors_for(int function, int another) {
  static auto& mutex = *new std::mutex;
  static auto& known = *new std::map<int, std::vector<int>>;
  const std::lock_guard hold(mutex);
  if (another >= 0) known[function].push_back(another);
  const auto found = known.find(function);
  return found != known.end() ? found->second : std::vector<int>();
}

void read_extras(void* extras, int function, parcel& value) {
  run_here({.role = accessor_role::get, .function = function, .start = {}, .gives_array = true}, extras, value);
}

}  // namespace

void run_here(const accessor_use& what, void* start, parcel& value) { run(what, start, {what.extras}, value); }

void run_on_owner(const accessor_use& what, parcel& value, corbel_site site) {
  awaited_answer awaited{value};
  do {
    parcel shape;
    if (what.shape != nullptr) std::memcpy(&shape.shape, what.shape, what.shape->bytes_of_descriptor());
    message_writer request;
    request.add(&what, sizeof what);
    request.add(shape);
    if (what.extra_bytes != 0) request.add(what.extras, what.extra_bytes);
    request.add(value);
    for (const int function : vectors_for(what.function, std::exchange(awaited.missing, -1))) {
      parcel subscripts;
      read_extras(what.extras, function, subscripts);
      request.add(&function, sizeof function);
      request.add(subscripts);
    }
    check(corbel_fast_on(corbel_gptr_locale(what.start), serve_access, request.text().data(), request.text().size(),
                         take_answer, &awaited, site));
  } while (awaited.missing >= 0);
}

bool is_token_of_extras(const void* token) noexcept { return (reinterpret_cast<std::uintptr_t>(token) & 1U) != 0; }

void get_from_extras(const void* token, int function, parcel& value) {
  const auto& source = *reinterpret_cast<const extras_source*>(static_cast<const char*>(token) - 1);
  if (source.sent == nullptr) return read_extras(source.extras, function, value);
  for (message_reader vectors = *source.sent; !vectors.is_done();) {
    int sent_function = 0;
    vectors.copy(&sent_function, sizeof sent_function);
    if (sent_function == function) return vectors.copy(value);
    vectors.borrow(value);
  }
  // The accessor has changed nothing yet, since it fetches its vectors first.
  *source.missing = function;
  std::longjmp(*source.give_up, 1);
}

CAF_ENTRY void _gfortran_caf_register_accessor(int hash, any_function function) noexcept {
  const int count = accessor_count.load(std::memory_order_relaxed);  // relaxed: no other thread writes it
  if (static_cast<std::size_t>(count) == accessors.size()) {
    execute({"start", CAF_CALLER}, [&] { refuse("the program has more than %d coindexed references", count); });
  }
  accessors[static_cast<std::size_t>(count)] = {hash, function};
  accessor_count.store(count + 1, std::memory_order_release);
}

CAF_ENTRY void _gfortran_caf_register_accessors_finish() noexcept {}

// Each reference asks once.
CAF_ENTRY int _gfortran_caf_get_remote_function_index(int hash) noexcept {
  int found = -1;
  execute({"a coindexed reference", CAF_CALLER}, [&] {
    for (int index = accessor_count.load(std::memory_order_acquire); index-- > 0;) {
      const registered_accessor& each = accessors[static_cast<std::size_t>(index)];
      if (each.hash != hash) continue;
      if (found >= 0 && accessor_at<any_function>(found) != each.function) {
        refuse(
            "gfortran gave this reference and one in another file the same number\n"
            "  Rename the coarray in one of the two, or declare it in a module.");
      }
      found = index;
    }
    if (found < 0) refuse("gfortran has registered no code for this reference");
  });
  return found;
}

}  // namespace corbel::caf
