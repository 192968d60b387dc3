// The standard library's exceptions, written down so that another locale can throw the same type.
#pragma once

#include <any>
#include <cstring>
#include <filesystem>
#include <functional>
#include <future>
#include <ios>
#include <memory>
#include <new>
#include <optional>
#include <regex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <typeinfo>
#include <variant>

namespace corbel {
inline namespace v1 {
namespace detail {

// Text that is copied without throwing, as an exception's members must be.
class shared_text {
 public:
  explicit shared_text(std::string text) : text_(std::make_shared<const std::string>(std::move(text))) {}
  [[nodiscard]] const std::string& bytes() const noexcept { return *text_; }

 private:
  std::shared_ptr<const std::string> text_;
};

// For a type whose constructor cannot be given the whole message.
template <class Exception>
class with_message : public Exception {
 public:
  template <class... Arguments>
  explicit with_message(const char* message, const Arguments&... arguments)
      : Exception(arguments...), message_(message) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.bytes().c_str(); }

 private:
  shared_text message_;
};

// A description starts with this. For a filesystem error its two paths follow, with a zero byte between them.
struct exception_header {
  int type;  // the position in standard_exceptions
  int code;
  int category;  // the position in standard_category
};

// Other categories are objects of the program's, which another locale cannot name.
inline const std::error_category* standard_category(int position) noexcept {
  const std::error_category* const all[] = {&std::generic_category(), &std::system_category(),
                                            &std::iostream_category(), &std::future_category()};
  return position >= 0 && position < 4 ? all[position] : nullptr;
}

template <class Exception>
[[noreturn]] void throw_described(const exception_header& header, std::string_view paths, const char* message) {
  const std::error_code code(header.code, *standard_category(header.category));
  if constexpr (std::is_same_v<Exception, std::filesystem::filesystem_error>) {
    const std::size_t end = paths.find('\0');
    throw with_message<Exception>(message, "", paths.substr(0, end), paths.substr(end + 1), code);
  } else if constexpr (std::is_same_v<Exception, std::ios_base::failure>) {
    throw with_message<Exception>(message, "", code);
  } else if constexpr (std::is_same_v<Exception, std::system_error>) {
    throw with_message<Exception>(message, code);
  } else if constexpr (std::is_same_v<Exception, std::future_error>) {
    throw Exception(static_cast<std::future_errc>(header.code));
  } else if constexpr (std::is_same_v<Exception, std::regex_error>) {
    throw with_message<Exception>(message, static_cast<std::regex_constants::error_type>(header.code));
  } else if constexpr (std::is_base_of_v<std::logic_error, Exception> ||
                       std::is_base_of_v<std::runtime_error, Exception>) {
    throw Exception(message);
  } else {
    if (std::strcmp(Exception().what(), message) == 0) throw Exception();
    throw with_message<Exception>(message);
  }
}

template <class... Exceptions>
struct exception_list {
  // The position of the exact type of `caught`, or -1. A type that the program derived is not the standard one.
  static int position_of(const std::exception& caught) noexcept {
    const bool matches[] = {
        (typeid(caught) == typeid(Exceptions) || typeid(caught) == typeid(with_message<Exceptions>))...};
    for (int position = 0; position < static_cast<int>(sizeof...(Exceptions)); ++position) {
      if (matches[position]) return position;
    }
    return -1;
  }

  static void throw_at(const exception_header& header, std::string_view paths, const char* message) {
    int position = 0;
    ((position++ == header.type ? throw_described<Exceptions>(header, paths, message) : void()), ...);
  }
};

// Positions travel between locales: add at the end only.
using standard_exceptions =
    exception_list<std::exception, std::logic_error, std::invalid_argument, std::domain_error, std::length_error,
                   std::out_of_range, std::runtime_error, std::range_error, std::overflow_error, std::underflow_error,
                   std::bad_alloc, std::bad_array_new_length, std::bad_cast, std::bad_typeid, std::bad_exception,
                   std::bad_any_cast, std::bad_optional_access, std::bad_variant_access, std::bad_function_call,
                   std::bad_weak_ptr, std::system_error, std::ios_base::failure, std::filesystem::filesystem_error,
                   std::future_error, std::regex_error>;

// Empty if `caught` is not of a standard type.
inline std::string describe_standard_exception(const std::exception& caught) {
  exception_header header{standard_exceptions::position_of(caught), 0, 0};
  // libstdc++'s streams throw a private type that derives from the standard one.
  if (std::string_view(typeid(caught).name()) == "St13__ios_failure") {
    header.type = standard_exceptions::position_of(std::ios_base::failure(""));
  }
  if (header.type < 0) return {};

  std::string paths;
  if (const auto* const system = dynamic_cast<const std::system_error*>(&caught)) {
    header.code = system->code().value();
    while (standard_category(header.category) != &system->code().category()) {
      if (standard_category(++header.category) == nullptr) return {};
    }
  }
  if (const auto* const file = dynamic_cast<const std::filesystem::filesystem_error*>(&caught)) {
    paths = file->path1().native() + '\0' + file->path2().native();
  }
  if (const auto* const future = dynamic_cast<const std::future_error*>(&caught)) header.code = future->code().value();
  if (const auto* const regex = dynamic_cast<const std::regex_error*>(&caught)) header.code = regex->code();
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + paths;
}

// Returns if `description` describes no standard exception.
inline void throw_if_standard(std::string_view description, const char* message) {
  exception_header header{};
  if (description.size() < sizeof header) return;
  std::memcpy(&header, description.data(), sizeof header);
  if (standard_category(header.category) == nullptr) return;
  standard_exceptions::throw_at(header, description.substr(sizeof header), message);
}

}  // namespace detail
}  // namespace v1
}  // namespace corbel
