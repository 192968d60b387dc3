// The extent hooks through which a jemalloc arena gets its pages from segments.
#pragma once

struct extent_hooks_s;

namespace corbel::rt::mem {

// Hooks for one arena, which gets segments of its own. They last as long as the process.
extent_hooks_s* make_extent_hooks(bool shared);

}  // namespace corbel::rt::mem
