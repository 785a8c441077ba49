#include "api/arguments.h"

#include "crypto/base64.h"
#include "wire/guest_protocol.h"

namespace paddock {

Result<std::string> decode_content(std::string content, std::string_view encoding) {
  auto bytes = encoding == "base64" ? from_base64(content) : std::move(content);
  if (!bytes) {
    return Error{Code::invalid_argument, "the content is not valid base64",
                 "Use the standard alphabet, with padding."};
  }
  if (std::ssize(*bytes) > wire::max_file_bytes) {
    return Error{Code::too_large, "the content is over " + format_size(wire::max_file_bytes),
                 "Send it in parts, and join them with cat."};
  }
  return std::move(*bytes);
}

Field& encodings(Field& field) { return field.one_of({"utf-8", "base64"}); }

Result<> check_environment(const StringMap& variables) {
  using namespace std::string_view_literals;
  constexpr std::size_t max_variable_bytes = 128'000;  // The kernel takes 128 KiB.
  for (const auto& [name, value] : variables) {
    // The value may be a secret, so no message repeats it.
    if (name.empty() || name.find_first_of("=\0"sv) != std::string::npos) {
      return Error{Code::invalid_argument,
                   quote(name.substr(0, name.find('='))) + " is not a variable's name",
                   "A name is not empty and holds no equals sign."};
    }
    if (value.find('\0') != std::string::npos || name.size() + value.size() > max_variable_bytes) {
      return Error{Code::invalid_argument,
                   "the variable " + quote(name) + " holds a NUL byte or is over 128 KB",
                   "Pass it in a file, or on stdin."};
    }
  }
  return {};
}

}  // namespace paddock
