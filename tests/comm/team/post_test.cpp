// The lengths in teams' messages, given straight to the handlers.
#include "rt/comm/team/post.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "rt/base/bytes.hpp"
#include "rt/comm/team/absence.hpp"
#include "rt/comm/team/team.hpp"

namespace corbel::rt::comm::teams {
namespace {

constexpr int sender = 3;
constexpr label sample_label{7, 1, 0, stage::downward};

void give(void (*handle)(const message&), const byte_writer& payload, int from = sender) {
  handle({{static_cast<std::uint32_t>(from), message_kind::team, 0, 0, 0}, payload.view()});
}

byte_writer piece_at(std::uint64_t offset, std::string_view bytes) {
  return byte_writer().value(sample_label).value(offset).raw(bytes);
}

// A receipt for the first four bytes of a text.
class post : public testing::Test {
 protected:
  std::string text = "......";
  receipt wanted{sender, sample_label, std::as_writable_bytes(std::span(text).first(4)), nullptr,
                 telemetry::unknown_site};
};

TEST_F(post, takes_pieces_in_any_order_and_none_that_passes_the_end) {
  EXPECT_THROW(give(handle_piece, piece_at(3, "xx")), failure);
  EXPECT_THROW(give(handle_piece, piece_at(UINT64_MAX, "xx")), failure);
  EXPECT_THROW(give(handle_piece, piece_at(0, "xx"), sender + 1), failure);
  EXPECT_THROW(give(handle_piece, byte_writer().value(sample_label).raw("short")), failure);
  give(handle_piece, piece_at(2, "cd"));
  EXPECT_FALSE(wanted.done().signalled());
  give(handle_piece, piece_at(0, "ab"));
  EXPECT_TRUE(wanted.done().signalled());
  EXPECT_THROW(give(handle_piece, piece_at(0, "xx")), failure);
  EXPECT_EQ(text, "abcd..");
}

TEST_F(post, takes_no_letter_that_is_too_long_or_cut_short) {
  EXPECT_THROW(give(handle_letter, byte_writer().value(sample_label).raw("xxxxx")), failure);
  EXPECT_THROW(give(handle_letter, byte_writer().value(label{8}).raw(std::string(max_letter_bytes + 1, 'x'))), failure);
  EXPECT_THROW(give(handle_letter, byte_writer().raw("short")), failure);
  EXPECT_THROW(give(handle_wake, byte_writer().raw("short")), failure);
  give(handle_letter, byte_writer().value(sample_label).raw("abc"));
  EXPECT_EQ(wanted.bytes(), 3U);
  EXPECT_EQ(text, "abc...");
}

TEST_F(post, keeps_an_early_letter_within_the_later_buffer) {
  give(handle_letter, byte_writer().value(label{9}).raw("abcdef"));
  receipt late(sender, label{9}, std::as_writable_bytes(std::span(text).first(2)), nullptr, telemetry::unknown_site);
  EXPECT_TRUE(late.done().signalled());
  EXPECT_EQ(text, "ab....");
}

TEST(reminders, are_refused_unless_their_founders_are_locales_of_the_job) {
  const auto reminder_for = [](std::string_view founders) {
    return byte_writer().value(founding_bit).value(std::uint64_t{1}).value(context{}).raw(founders);
  };
  EXPECT_THROW(give(handle_reminder, byte_writer().value(founding_bit)), failure);
  EXPECT_THROW(give(handle_reminder, reminder_for("")), failure);
  EXPECT_THROW(give(handle_reminder, reminder_for("odd")), failure);
  EXPECT_THROW(give(handle_reminder, reminder_for(bytes_of(std::array{0, 0}))), failure);
  EXPECT_THROW(give(handle_reminder, reminder_for(bytes_of(std::array{0, 99}))), failure);
}

}  // namespace
}  // namespace corbel::rt::comm::teams
