// Runs a function's call frame instructions (DWARF 5, section 6.4) up to one address, for three registers only.
#include "rt/telemetry/stack/frame_rule.hpp"

#include <dwarf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>

#include "rt/telemetry/stack/processor.hpp"

namespace corbel::rt::telemetry {

namespace {

using processor::bp_register;
using processor::return_register;
using processor::sp_register;

class table_reader {
 public:
  // A record starts with its length. Past its end there are only zeros.
  explicit table_reader(const std::uint8_t* record) noexcept : next_(record), end_(record + sizeof(std::uint32_t)) {
    const auto bytes = fixed<std::uint32_t>();
    end_ = next_ + bytes;
  }

  [[nodiscard]] const std::uint8_t* position() const noexcept { return next_; }
  [[nodiscard]] bool has_more() const noexcept { return next_ < end_; }
  std::uint8_t byte() noexcept { return has_more() ? *next_++ : 0; }
  [[nodiscard]] const std::uint8_t* position_after(std::size_t bytes) const noexcept {
    return bytes < static_cast<std::size_t>(end_ - next_) ? next_ + bytes : end_;
  }
  void skip(std::size_t bytes) noexcept { next_ = position_after(bytes); }
  void go_to(const std::uint8_t* place) noexcept { next_ = place; }

  template <class T>
  T fixed() noexcept {
    T value{};
    if (sizeof value <= static_cast<std::size_t>(end_ - next_)) std::memcpy(&value, next_, sizeof value);
    skip(sizeof value);
    return value;
  }

  std::uint64_t number(bool is_signed = false) noexcept {
    std::uint64_t value = 0;
    unsigned shift = 0;
    std::uint8_t part = 0x80;
    for (; (part & 0x80U) != 0 && shift < 64; shift += 7) {
      part = byte();
      value |= std::uint64_t{part & 0x7fU} << shift;
    }
    return is_signed && shift < 64 && (part & 0x40U) != 0 ? value | ~std::uint64_t{0} << shift : value;
  }
  std::int64_t signed_number() noexcept { return static_cast<std::int64_t>(number(true)); }
  std::int64_t unsigned_number() noexcept { return static_cast<std::int64_t>(number()); }

  std::uint64_t size(std::uint8_t encoding) noexcept {
    const unsigned form = encoding & 7U;
    if (form == DW_EH_PE_uleb128) return number();
    if (form == DW_EH_PE_udata2) return fixed<std::uint16_t>();
    return form == DW_EH_PE_udata4 ? fixed<std::uint32_t>() : fixed<std::uint64_t>();
  }
  void skip_pointer(std::uint8_t encoding) noexcept { size(encoding); }

 private:
  const std::uint8_t* next_;
  const std::uint8_t* end_;
};

enum class saved_as : std::uint8_t { unchanged, at_offset, at_bp, otherwise };

struct saved_register {
  saved_as how = saved_as::unchanged;
  std::int64_t offset = 0;
};

struct table_row {
  std::uint64_t top_register = sp_register;
  std::int64_t top_offset = 0;
  bool top_is_stored = false;  // at that address
  saved_register bp;
  saved_register return_address;
};

class row_finder {
 public:
  row_finder(std::uint64_t code_factor, std::int64_t data_factor, std::uint64_t wanted) noexcept
      : code_factor_(code_factor), data_factor_(data_factor), wanted_(wanted) {}

  // False at an instruction that compilers do not write.
  bool run(table_reader& program) noexcept {
    while (program.has_more() && offset_ <= wanted_) {
      if (!step(program)) return false;
    }
    return true;
  }
  void keep_as_initial() noexcept { initial_ = row_; }
  [[nodiscard]] const table_row& row() const noexcept { return row_; }

 private:
  void set(std::uint64_t number, saved_register to) noexcept {
    if (number == bp_register) row_.bp = to;
    if (number == return_register) row_.return_address = to;
  }
  void restore(std::uint64_t number) noexcept {
    set(number, number == bp_register ? initial_.bp : initial_.return_address);
  }

  // GCC writes these two expressions for a frame that it realigns.
  void read_top_expression(table_reader& program) noexcept {
    const std::size_t bytes = program.number();
    const std::uint8_t* const end = program.position_after(bytes);
    row_.top_register = return_register;  // none that can be followed
    if (program.byte() == DW_OP_breg0 + bp_register) {
      row_.top_offset = program.signed_number();
      row_.top_is_stored = program.position() + 1 == end && program.byte() == DW_OP_deref;
      if (row_.top_is_stored) row_.top_register = bp_register;
    }
    program.go_to(end);
  }
  static saved_register read_expression(table_reader& program) noexcept {
    const std::size_t bytes = program.number();
    const std::uint8_t* const text = program.position();
    program.skip(bytes);
    if (static_cast<std::size_t>(program.position() - text) != bytes) return {saved_as::otherwise};
    return {bytes == 2 && text[0] == DW_OP_breg0 + bp_register && text[1] == 0 ? saved_as::at_bp : saved_as::otherwise};
  }

  bool step_for_register(std::uint8_t code, table_reader& program) noexcept {
    const std::uint64_t number = program.number();
    switch (code) {
      case DW_CFA_offset_extended:
        set(number, {saved_as::at_offset, program.unsigned_number() * data_factor_});
        return true;
      case DW_CFA_offset_extended_sf:
        set(number, {saved_as::at_offset, program.signed_number() * data_factor_});
        return true;
      case DW_CFA_restore_extended:
        restore(number);
        return true;
      case DW_CFA_same_value:
        set(number, {});
        return true;
      case DW_CFA_expression:
        set(number, read_expression(program));
        return true;
      case DW_CFA_val_expression:
        read_expression(program);
        break;
      case DW_CFA_register:
      case DW_CFA_val_offset:
      case DW_CFA_val_offset_sf:
        program.number();
        break;
      case DW_CFA_undefined:
        break;
      case DW_CFA_def_cfa:
      case DW_CFA_def_cfa_sf:
        row_.top_offset = code == DW_CFA_def_cfa ? program.unsigned_number() : program.signed_number() * data_factor_;
        [[fallthrough]];
      case DW_CFA_def_cfa_register:
        row_.top_register = number;
        row_.top_is_stored = false;
        return true;
      default:
        return false;
    }
    set(number, {saved_as::otherwise});
    return true;
  }

  bool step(table_reader& program) noexcept {
    const std::uint8_t code = program.byte();
    const unsigned operand = code & 0x3fU;
    switch (code > 0x3f ? code - operand : code) {
      case DW_CFA_advance_loc:
        offset_ += operand * code_factor_;
        return true;
      case DW_CFA_advance_loc1:
        offset_ += program.byte() * code_factor_;
        return true;
      case DW_CFA_advance_loc2:
        offset_ += program.fixed<std::uint16_t>() * code_factor_;
        return true;
      case DW_CFA_advance_loc4:
        offset_ += program.fixed<std::uint32_t>() * code_factor_;
        return true;
      case DW_CFA_offset:
        set(operand, {saved_as::at_offset, program.unsigned_number() * data_factor_});
        return true;
      case DW_CFA_restore:
        restore(operand);
        return true;
      case DW_CFA_def_cfa_offset:
        row_.top_offset = program.unsigned_number();
        return true;
      case DW_CFA_def_cfa_offset_sf:
        row_.top_offset = program.signed_number() * data_factor_;
        return true;
      case DW_CFA_def_cfa_expression:
        read_top_expression(program);
        return true;
      case DW_CFA_remember_state:
        if (depth_ == remembered_.size()) return false;
        remembered_[depth_++] = row_;
        return true;
      case DW_CFA_restore_state:
        if (depth_ == 0) return false;
        row_ = remembered_[--depth_];
        return true;
      case DW_CFA_GNU_args_size:
        program.number();
        return true;
      case DW_CFA_AARCH64_negate_ra_state:  // a walk takes the signature off every return address
      case DW_CFA_nop:
        return true;
      default:
        return step_for_register(code, program);
    }
  }

  std::uint64_t code_factor_;
  std::int64_t data_factor_;
  std::uint64_t wanted_;  // like `offset_`, from the function's start
  std::uint64_t offset_ = 0;
  table_row row_;
  table_row initial_;
  std::array<table_row, 4> remembered_;
  std::size_t depth_ = 0;
};

constexpr frame_rule no_caller{frame_shape::outermost};

// 0 if it is not saved in the frame.
std::uintptr_t slot_of(const saved_register& saved) noexcept {
  const bool is_saved = saved.how == saved_as::at_offset && saved.offset < 0 && saved.offset % 8 == 0;
  return is_saved ? static_cast<std::uintptr_t>(-saved.offset / 8) : 0;
}

frame_rule condense(const table_row& row) noexcept {
  const std::uintptr_t return_slot = slot_of(row.return_address);
  if (return_slot == 0 && row.return_address.how != saved_as::unchanged) return no_caller;
  const std::int64_t distance = row.top_is_stored ? -row.top_offset : row.top_offset;
  if (distance < 0 || distance % 8 != 0) return no_caller;
  const auto words = static_cast<std::uintptr_t>(distance / 8);
  if (row.top_is_stored) {
    if (row.bp.how != saved_as::at_bp) return no_caller;
    return frame_rule::of(frame_shape::realigned, words, return_slot, frame_rule::bp_unchanged);
  }
  if (row.top_register != sp_register && row.top_register != bp_register) return no_caller;

  const bool is_bp_lost = row.bp.how != saved_as::unchanged && slot_of(row.bp) == 0;
  return frame_rule::of(row.top_register == sp_register ? frame_shape::by_sp : frame_shape::by_bp, words, return_slot,
                        is_bp_lost ? frame_rule::bp_unknown : slot_of(row.bp));
}

// On aarch64 a signal handler returns to code of the kernel's that has no table: `mov x8, #SYS_rt_sigreturn; svc #0`.
bool is_return_from_signal([[maybe_unused]] std::uintptr_t address) noexcept {
#if defined(__aarch64__)
  if (address == 0 || address % 4 != 0) return false;
  // The address may be any word of a damaged stack. This call reads eight bytes, and only then refuses its -1.
  const int saved = errno;
  const bool is_readable = ::syscall(SYS_rt_sigprocmask, -1, address, nullptr, 8) != 0 && errno == EINVAL;
  errno = saved;
  const auto* const code = reinterpret_cast<const std::uint32_t*>(address);
  return is_readable && code[0] == (0xd2800008U | SYS_rt_sigreturn << 5U) && code[1] == 0xd4000001U;
#else
  return false;
#endif
}

frame_rule rule_in_tables(std::uintptr_t return_address, std::uintptr_t continuation, may_lock locking) noexcept {
  // A call may be its function's last instruction.
  const std::uintptr_t call = return_address - 1;
  const auto [record, function] = find_unwind_record(call, locking);
  if (record == nullptr) return no_caller;
  if (function == continuation) return frame_rule{frame_shape::continuation};

  table_reader own(record);
  table_reader common(record + 4 - own.fixed<std::uint32_t>());
  common.skip(5);  // its id and version
  const std::uint8_t* features = common.position();
  while (common.byte() != 0) {
  }
  const std::uint64_t code_factor = common.number();
  row_finder finder(code_factor, common.signed_number(), call - function);
  if (common.byte() != return_register || *features != 'z') return no_caller;

  const std::size_t feature_bytes = common.number();
  const std::uint8_t* const instructions = common.position_after(feature_bytes);
  std::uint8_t encoding = DW_EH_PE_absptr;
  while (*++features != 0) {
    if (*features == 'S') return frame_rule{frame_shape::signal};
    if (*features == 'R') encoding = common.byte();
    if (*features == 'P') common.skip_pointer(common.byte());
    if (*features == 'L') common.skip(1);
  }
  common.go_to(instructions);
  own.skip_pointer(encoding);  // the function's start
  if (call - function >= own.size(encoding)) return no_caller;
  own.skip(own.number());

  if (!finder.run(common)) return no_caller;
  finder.keep_as_initial();
  return finder.run(own) ? condense(finder.row()) : no_caller;
}

}  // namespace

frame_rule read_frame_rule(std::uintptr_t return_address, std::uintptr_t continuation, may_lock locking) noexcept {
  if (!processor::has_frame_rules) return no_caller;
  const frame_rule found = rule_in_tables(return_address, continuation, locking);
  const bool is_signal = found.shape() == frame_shape::outermost && is_return_from_signal(return_address);
  return is_signal ? frame_rule{frame_shape::signal} : found;
}

}  // namespace corbel::rt::telemetry
