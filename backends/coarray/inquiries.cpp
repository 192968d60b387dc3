// The intrinsics that ask about a team's images.
#include <cstring>

#include "backends/coarray/compiler.hpp"
#include "backends/coarray/team.hpp"

namespace corbel::caf {
namespace {

const team& team_at_distance(std::uintptr_t value_or_distance) {
  if (is_team_value(value_or_distance)) return team_from(value_or_distance);
  const team* found = &current_team();
  for (auto left = static_cast<int>(value_or_distance); left > 0 && found->parent != nullptr; --left) {
    found = found->parent;
  }
  return *found;
}

// Whether an image has ended may be unknown. END PROGRAM is left so until a statement has met it, or else the answer
// would depend on which image comes to its end first.
std::vector<int> images_that_have(image_state wanted, const team& among, corbel_site site) {
  std::vector<int> found;
  for (int image = 1; image <= among.size(); ++image) {
    const int locale = among.locale_of(image);
    const bool is_known_end = wanted == image_state::stopped && known_state_of(locale) == image_state::ended;
    if (is_known_end || peek_at_state(locale, site) == wanted) found.push_back(image);
  }
  return found;
}

void return_images(const std::vector<int>& images, descriptor_head& result, const int* kind) {
  const auto bytes = static_cast<std::size_t>(kind != nullptr ? *kind : 4);
  dimension& only = result.dimensions()[0];
  if (result.data == nullptr) {
    result = {allocate_plain(images.size() * bytes), 0, bytes, 0, 1, type_code::integer, 0, 0};
    only = {1, 0, static_cast<std::ptrdiff_t>(images.size()) - 1};
    result.make_dense();
  } else if (only.count() != images.size()) {
    refuse("the result has %zu elements, and its variable %zu", images.size(), only.count());
  }
  for (std::size_t index = 0; index < images.size(); ++index) {
    const int128 little_endian = images[index];
    const std::ptrdiff_t offset = static_cast<std::ptrdiff_t>(index * bytes) * only.stride;
    std::memcpy(static_cast<std::byte*>(result.data) + offset, &little_endian, bytes);
  }
}

}  // namespace

CAF_ENTRY int _gfortran_caf_this_image(std::uintptr_t value_or_distance) noexcept {
  int index = current_team().own_index;
  if (value_or_distance == 0) return index;
  execute({"THIS_IMAGE", CAF_CALLER}, [&] { index = team_at_distance(value_or_distance).own_index; });
  return index;
}

// In gfortran 16, `choice` is the address of a team number. Before, it is FAILED=, or -1 without.
CAF_ENTRY int _gfortran_caf_num_images(std::uintptr_t value_or_distance, std::uintptr_t choice) noexcept {
  int count = current_team().size();
  const bool is_16 = compiler_version() >= 16 || (compiler_version() == 0 && choice != 1);
  const bool wants_all = static_cast<int>(choice) == -1 || (is_16 && choice == 0);
  if (value_or_distance == 0 && wants_all) return count;
  const corbel_site site = CAF_CALLER;
  execute({"NUM_IMAGES", site}, [&] {
    const team& among = team_at_distance(value_or_distance);
    if (wants_all) {
      count = among.size();
    } else if (is_16) {
      count = selected_team(nullptr, reinterpret_cast<const int*>(choice)).size();
    } else {
      const auto failed = static_cast<int>(images_that_have(image_state::failed, among, site).size());
      count = static_cast<int>(choice) != 0 ? failed : among.size() - failed;
    }
  });
  return count;
}

CAF_ENTRY int _gfortran_caf_image_status(int image, std::uintptr_t which) noexcept {
  const corbel_site site = CAF_CALLER;
  // As with -fcoarray=single, an image that does not exist counts as stopped.
  image_state state = image_state::stopped;
  execute({"IMAGE_STATUS", site}, [&] {
    const team& among = team_from(which);
    if (image >= 1 && image <= among.size()) state = state_of(among.locale_of(image), site);
  });
  if (state == image_state::running) return 0;
  return state == image_state::failed ? stat_failed_image : stat_stopped_image;
}

CAF_ENTRY void _gfortran_caf_failed_images(descriptor_head* result, std::uintptr_t which, const int* kind) noexcept {
  const corbel_site site = CAF_CALLER;
  execute({"FAILED_IMAGES", site},
          [&] { return_images(images_that_have(image_state::failed, team_from(which), site), *result, kind); });
}

CAF_ENTRY void _gfortran_caf_stopped_images(descriptor_head* result, std::uintptr_t which, const int* kind) noexcept {
  const corbel_site site = CAF_CALLER;
  execute({"STOPPED_IMAGES", site},
          [&] { return_images(images_that_have(image_state::stopped, team_from(which), site), *result, kind); });
}

}  // namespace corbel::caf
