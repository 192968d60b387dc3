// Comparing a result with the model's. A difference ends the process, since a mix might catch an exception.
#pragma once

#include <corbel/job.hpp>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <source_location>
#include <span>
#include <string>
#include <string_view>

#include "tests/soak/dice.hpp"

namespace soak {

[[noreturn]] inline void wrong(const std::string& what, std::source_location where = std::source_location::current()) {
  std::fprintf(stderr, "wrong value on locale %d at %s:%u: %s\n", corbel::here(), where.file_name(), where.line(),
               what.c_str());
  std::_Exit(3);
}

inline void expect(word got, word model, std::source_location where = std::source_location::current()) {
  if (got != model) wrong(std::to_string(got) + ", and the model has " + std::to_string(model), where);
}

inline void expect_all(std::span<const word> got, std::span<const word> model,
                       std::source_location where = std::source_location::current()) {
  expect(got.size(), model.size(), where);
  for (std::size_t at = 0; at < got.size(); ++at) {
    if (got[at] == model[at]) continue;
    wrong("element " + std::to_string(at) + " of " + std::to_string(got.size()) + " is " + std::to_string(got[at]) +
              ", and the model has " + std::to_string(model[at]),
          where);
  }
}

// `body` must throw an Exception whose message has `text` in it.
template <class Exception, class Body>
void expect_throw(std::string_view text, Body body, std::source_location where = std::source_location::current()) {
  try {
    body();
  } catch (const Exception& caught) {
    if (std::string_view(caught.what()).find(text) != std::string_view::npos) return;
    wrong(std::string("an exception with another message: ") + caught.what(), where);
  } catch (const std::exception& caught) {
    wrong(std::string("an exception of another type: ") + caught.what(), where);
  }
  wrong("no exception", where);
}

}  // namespace soak
