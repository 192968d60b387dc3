// The owner's end of a batch.
#pragma once

#include <string>
#include <string_view>

namespace corbel::rt::comm {

// Carries out the operations in order, and returns the answer. One that fails does not stop the others. Never blocks.
// Throws a failure if the batch is malformed; the runs before the fault have then had their effect.
std::string apply_batch(std::string_view runs);

}  // namespace corbel::rt::comm
