// What the layers above tell the watchdog. From any thread; neither call blocks, and outside a job neither does
// anything.
#pragma once

#include <string_view>

namespace corbel::rt::boot {

// This locale is about to depend on the link to `peer`'s host. After the first call for a host, it is a few loads.
void note_contact(int peer) noexcept;

// The job cannot go on. Unless a likelier cause turns up first, such as a peer's death, it ends with this one.
// `cause` reads well after "locale N: ".
void report_loss(std::string_view cause) noexcept;

}  // namespace corbel::rt::boot
