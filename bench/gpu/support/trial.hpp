// One run of one form of a program: its command line, and the timing of its passes.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "bench/support/measure.hpp"

namespace bench {

// The exit status of a form that the back end cannot run.
constexpr int skipped = 77;

enum class shares : std::uint8_t { none, fixed, any };

class trial {
 public:
  // One level's forms. Each calls `repeat` once, and checks its result.
  struct forms {
    void (*stream)(trial&);
    void (*black_scholes)(trial&);
    void (*matmul)(trial&);
    void (*logistic)(trial&);
    shares allowed = shares::none;
  };

  // Ends the program if the command line is wrong.
  trial(int argc, char** argv, const forms& level) {
    const std::string_view name = argc > 2 ? argv[1] : "";
    if (name == "stream") form_ = level.stream;
    if (name == "black-scholes") form_ = level.black_scholes;
    if (name == "matmul") form_ = level.matmul;
    if (name == "logistic") form_ = level.logistic;
    bool is_good = form_ != nullptr && read(argv[2], "", size_, 1, INT32_MAX);
    for (int at = 3; is_good && at < argc; ++at) is_good = read_option(argv[at], level.allowed);
    if (is_good) return;
    std::fprintf(stderr, "usage: %s stream|black-scholes|matmul|logistic SIZE [untimed=N] [samples=N] [batch=N]%s%s\n",
                 argv[0], level.allowed == shares::none ? "" : " [share=PERCENT]",
                 level.allowed == shares::any ? " [share=auto]" : "");
    std::_Exit(2);
  }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(size_); }
  [[nodiscard]] int passes() const { return untimed_ + samples_ * batch_; }
  [[nodiscard]] int cpu_percent() const { return cpu_percent_; }
  [[nodiscard]] bool is_automatic() const { return is_automatic_; }

  // The untimed passes compile the kernels and touch the memory. Each sample times a batch, and the median counts.
  template <class Pass>
  void repeat(const Pass& pass) {
    const auto several = [&](int count) {
      for (int done = 0; done < count; ++done) pass();
    };
    several(untimed_);
    std::vector<double> times(static_cast<std::size_t>(samples_));
    for (double& each : times) each = seconds_of([&] { several(batch_); });
    std::ranges::sort(times);
    seconds_ = times[times.size() / 2];
  }

  void run_and_report() {
    form_(*this);
    report(seconds_, batch_);
  }

 private:
  static bool read(std::string_view word, std::string_view prefix, int& into, int least, int most) {
    if (!word.starts_with(prefix)) return false;
    const char* const last = word.data() + word.size();
    const auto [end, error] = std::from_chars(word.data() + prefix.size(), last, into);
    return error == std::errc() && end == last && into >= least && into <= most;
  }

  bool read_option(std::string_view word, shares allowed) {
    if (word.starts_with("share=")) {
      is_automatic_ = word == "share=auto";
      if (is_automatic_) return allowed == shares::any;
      return allowed != shares::none && read(word, "share=", cpu_percent_, 0, 100);
    }
    return read(word, "untimed=", untimed_, 0, 1000) || read(word, "samples=", samples_, 1, 1000) ||
           read(word, "batch=", batch_, 1, 1000);
  }

  void (*form_)(trial&) = nullptr;
  int size_ = 0;
  int untimed_ = 3;
  int samples_ = 35;
  int batch_ = 1;
  int cpu_percent_ = 0;
  bool is_automatic_ = false;
  double seconds_ = 0;
};

}  // namespace bench
