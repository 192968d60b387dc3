// The transport over libfabric, by itself.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>

#include <array>
#include <string>
#include <vector>

#include "rt/base/bytes.hpp"
#include "rt/comm/ofi/ofi.hpp"

namespace corbel::rt::comm {
namespace {

using testing::ElementsAre;

std::vector<std::string> arrived;

TEST(ofi, listens_on_loopback_and_drops_a_packet_without_the_key) {
  const listener above{[](std::string_view packet) noexcept { arrived.emplace_back(packet); },
                       [](int, std::string_view why) noexcept { ADD_FAILURE() << why; }};
  const auto open = [&](std::uint64_t key) { return open_ofi({"job", key, 0, 3, {}}, {}, above); };
  const std::array all{open(1), open(2), open(1)};
  const std::array addresses{all[0]->address(), all[1]->address(), all[2]->address()};
  for (const auto& each : all) each->meet(addresses);
  ASSERT_EQ(ntohl(byte_reader(addresses[0]).value<sockaddr_in>().sin_addr.s_addr), INADDR_LOOPBACK);

  // The receiver's poll finds something exactly when a packet has come.
  arrived.clear();
  for (const auto& [sender, text] : {std::pair(1U, "stranger"), {2U, "member"}}) {
    bool sent = false;
    do {
      sent = sent || all[sender]->try_send(0, std::array{std::string_view(text)});
      all[sender]->poll();
    } while (!all[0]->poll());
  }
  EXPECT_THAT(arrived, ElementsAre("member"));
  for (const auto& each : all) each->close();
}

}  // namespace
}  // namespace corbel::rt::comm
