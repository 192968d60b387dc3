// An empty job, which the runner times from outside. Its argument is the number of locales that it must have.
#include <corbel/job.hpp>
#include <string>

int main(int argc, char** argv) {
  return corbel::run([&] { return argc == 2 && std::to_string(corbel::num_locales()) == argv[1] ? 0 : 1; });
}
