#include "operations/arguments.h"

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

}  // namespace paddock
