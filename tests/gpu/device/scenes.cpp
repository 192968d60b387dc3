// Small programs for process_test.cpp, chosen by the first argument.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <corbel/corbel.hpp>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <map>

namespace {

using corbel::gpu;

void list() {
  corbel::coforall_locales([] {
    std::string line = std::to_string(corbel::here()) + ":";
    for (const gpu each : corbel::gpus()) line += " " + std::to_string(each.ordinal());
    std::puts(line.c_str());
  });
}

corbel_gpu_block allocate_and_forget(std::size_t bytes, const char* name) {
  corbel_gpu_block block = nullptr;
  if (corbel_gpu_allocate(&block, 0, bytes, corbel::site().named(name).handle()) != CORBEL_OK) {
    throw std::runtime_error(corbel_last_error()->message);
  }
  return block;
}

void leak() {
  allocate_and_forget(3000, "lost");
  corbel_keep(allocate_and_forget(500, "kept"));
  corbel_gpu_deallocate(allocate_and_forget(70, "freed"));
}

void free_twice() {
  corbel_gpu_block block = allocate_and_forget(8, "twice");
  corbel_gpu_deallocate(block);
  corbel_gpu_deallocate(block);
}

// More than the heap may hold, until the device is full; and then as much again.
void fill() {
  std::array<std::size_t, 2> counts{};
  for (std::size_t& count : counts) {
    std::vector<corbel::gpu_memory<char>> blocks;
    try {
      while (blocks.size() <= 8) {
        corbel::gpu_memory<char> next(gpu(), gpu().memory() / 8 + 1);
        blocks.push_back(std::move(next));
      }
    } catch (const std::bad_alloc& full) {
      std::puts(full.what());
    }
    count = blocks.size();
  }
  std::puts(counts[0] == counts[1] && counts[0] > 0 && counts[0] < 8 ? "filled alike" : "filled differently");
}

std::string signals_and_environment() {
  std::string state;
  for (int number = 1; number < 32; ++number) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    state += std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler)) + ' ';
  }
  for (char** each = environ; *each != nullptr; ++each) state += *each;
  return state;
}

const auto number_them = CORBEL_KERNEL((corbel::index_t i, auto to) { to(i) = i; });

void undisturbed() {
  const std::string before = signals_and_environment();
  const corbel::gpu_memory<corbel::index_t> memory(gpu(), 8);
  corbel::launch(gpu().stream(), corbel::range(0, 8), corbel::with(memory), number_them);
  std::puts(signals_and_environment() == before ? "undisturbed" : "disturbed");
}

void fork_with_a_block() {
  corbel::gpu_memory<int> memory(gpu(), 1);
  std::optional<corbel::gpu_stream> stream(gpu{});
  const pid_t child = ::fork();
  if (child == 0) {
    const corbel_status status = corbel_gpu_synchronize(stream->handle(), nullptr);
    memory = {};
    stream.reset();
    std::exit(status == CORBEL_BAD_STATE ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  std::printf("child %d\n", status);
}

// PoCL compiles the kernel once more when it runs it. The handler gives it time to meet its own static objects' end.
void exit_while_launching() {
  std::atexit([] { ::usleep(300'000); });
  static const corbel::gpu_memory<corbel::index_t> memory(gpu(), 8);
  [[maybe_unused]] const corbel::future<void> pending =
      corbel::launch_async(gpu().stream(), corbel::range(0, 8), corbel::with(memory), number_them);
  std::exit(5);
}

void copy_for_a_while() {
  corbel::array<double> field{corbel::range(0, 1 << 21), "field"};
  const corbel::gpu_array mirror(field);
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
  while (std::chrono::steady_clock::now() < end) {
    corbel::to_device(mirror);
    corbel::from_device(mirror);
  }
}

void loop_for_a_while() {
  corbel::array<double> field{corbel::range(0, 1 << 21), "field"};
  for (int round = 0; round < 100; ++round) {
    corbel::forall(field.domain(), corbel::cpu_share(1), corbel::with(corbel::inout(field)),
                   CORBEL_KERNEL((index_t i, auto x) { x(i) += 1; }));
  }
}

void loop_everywhere() {
  corbel::array<double> field{corbel::block(corbel::range(0, 300)), "field"};
  corbel::forall(field.domain(), corbel::cpu_share(0), corbel::with(corbel::inout(field)),
                 CORBEL_KERNEL((index_t i, auto x) { x(i) += 1; }));
}

// Waits for a stream that is held up until the input ends.
void wait_for_input() {
  corbel::array<int> field{corbel::range(0, 1000), "field"};
  const corbel::gpu_array mirror(field);
  corbel::to_device(mirror);
  // Not linked, so that the other scenes show what Corbel loads.
  void* const opencl = ::dlopen("libOpenCL.so.1", RTLD_NOW);
#define OPENCL(name) reinterpret_cast<decltype(&(name))>(::dlsym(opencl, #name))
  cl_event gate = OPENCL(clCreateUserEvent)(gpu().native_context<cl_context>(), nullptr);
  OPENCL(clEnqueueBarrierWithWaitList)(gpu().stream().native<cl_command_queue>(), 1, &gate, nullptr);
  const corbel::future<void> opener = corbel::async([&] {
    corbel::blocking([] {
      std::cout << "waiting" << std::endl;
      std::cin.get();
    });
    OPENCL(clSetUserEventStatus)(gate, CL_COMPLETE);
  });
  gpu().stream().synchronize();
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string_view, void (*)()> scenes{
      {"list", list},
      {"leak", leak},
      {"leak_and_exit", [] { leak(), std::exit(0); }},
      {"free_twice", free_twice},
      {"fill", fill},
      {"undisturbed", undisturbed},
      {"fork", fork_with_a_block},
      {"exit", exit_while_launching},
      {"copy", copy_for_a_while},
      {"loop", loop_for_a_while},
      {"everywhere", loop_everywhere},
      {"wait", wait_for_input},
      {"loaded", [] {
         std::printf("%d\n", ::dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD) != nullptr ||
                                 ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != nullptr);
       }}};
  return corbel::run([&] { scenes.at(count > 1 ? arguments[1] : "")(); });
}
