#include "egress/tls_hello.h"

namespace paddock {
namespace {

constexpr std::size_t record_header_bytes = 5;
constexpr std::size_t max_hello_bytes = 65'536;
constexpr char handshake_record = 22;
constexpr char client_hello = 1;
constexpr std::size_t server_name_extension = 0;

// Past its end it gives zeros and empty parts, and is no longer `whole`.
struct Cursor {
  std::string_view rest;
  bool whole = true;

  std::string_view take(std::size_t count) {
    whole = whole && count <= rest.size();
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(taken.size());
    return taken;
  }

  std::size_t number(std::size_t bytes) {
    std::size_t value = 0;
    for (const unsigned char byte : take(bytes)) value = (value << 8U) | byte;
    return value;
  }

  // One that stands after its length.
  std::string_view part(std::size_t length_bytes) { return take(number(length_bytes)); }
};

Error malformed_hello() {
  return {Code::denied, "its TLS handshake is malformed, or over 64 KiB", "Check the client."};
}

}  // namespace

Result<TlsHello::State> TlsHello::feed(std::string_view bytes) {
  records_ += bytes;
  Cursor records{records_};
  while (records.rest.size() >= record_header_bytes) {
    Cursor record = records;
    const char type = record.take(1)[0];
    if (!may_begin_with(type) || record.take(2)[0] != 3) {
      if (message_.empty()) return State::other_protocol;
      return malformed_hello();
    }
    const std::string_view content = record.part(2);
    if (!record.whole) break;
    records = record;
    if (type != handshake_record) continue;
    message_ += content;
    if (auto state = read_message(); state != State::incomplete) return state;
  }
  records_.erase(0, records_.size() - records.rest.size());
  return State::incomplete;
}

Result<TlsHello::State> TlsHello::read_message() {
  if (message_.empty()) return State::incomplete;
  Cursor message{message_};
  if (message.take(1)[0] != client_hello) return State::other_protocol;
  Cursor hello{message.part(3)};
  if (!message.whole)
    return message_.size() > max_hello_bytes ? malformed_hello() : Result<State>(State::incomplete);

  hello.take(2 + 32);  // The version, and random bytes.
  hello.part(1);       // The session.
  hello.part(2);       // Ciphers.
  hello.part(1);       // Methods of compression.
  Cursor extensions{hello.rest.empty() ? "" : hello.part(2)};
  while (!extensions.rest.empty()) {
    const std::size_t type = extensions.number(2);
    Cursor extension{extensions.part(2)};
    if (type != server_name_extension) continue;
    Cursor list{extension.part(2)};
    while (!list.rest.empty()) {
      list.take(1);
      const std::string_view name = list.part(2);
      if (!name.empty()) names_.push_back(name);
    }
    if (!extension.whole || !list.whole) return malformed_hello();
  }
  if (!hello.whole || !extensions.whole) return malformed_hello();
  return State::complete;
}

}  // namespace paddock
