#pragma once

// HTTP/1.1 messages over any stream.

#include <memory>
#include <optional>
#include <vector>

#include "base/direct_pass.h"
#include "base/stream.h"

namespace paddock::http {

inline constexpr std::size_t max_head_bytes = 32'768;

struct Headers {
  std::vector<std::pair<std::string, std::string>> lines;

  // The first value, whatever the case of the name.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;
  // Whether a value with commas, such as that of Connection, holds the word.
  [[nodiscard]] bool lists(std::string_view name, std::string_view word) const;
  void remove(std::string_view name);
  // The Content-Type in lowercase, without parameters.
  [[nodiscard]] std::string media_type() const;
  [[nodiscard]] bool accepts(std::string_view type) const;
  // Ends with a line break. A line break inside a value cannot start a new header.
  [[nodiscard]] std::string text() const;
};

struct Head {
  std::string method;  // Of a request.
  std::string target;
  int status = 0;  // Of a response.
  Headers headers;
  bool keep_alive = false;
  bool chunks_understood = false;
  std::optional<std::uint64_t> length;  // Its Content-Length.
};

// In the chunked coding. An empty one ends a body.
std::string chunk_of(std::string_view bytes);

// Reads one message after another from a connection.
class Reader {
 public:
  enum class Kind : std::uint8_t { requests, responses };

  Reader(Stream& stream, Kind kind);
  ~Reader();

  // A response to HEAD has no body, whatever it announces.
  Task<Result<Head>> read_head(bool without_body = false);
  // Appends the next piece of the body. False at its end.
  Task<Result<bool>> read_some(std::string& into);
  Task<Result<std::string>> read_body(std::size_t limit);

  // Passes a piece of a body that has a Content-Length straight on, if the kernel can.
  Task<Passed> pass_some(Stream& to);

  [[nodiscard]] bool message_done() const;
  // Whether bytes have come that are not yet parsed.
  [[nodiscard]] bool has_buffered() const { return !buffer_.empty(); }
  // Those bytes, for the protocol that follows an upgrade.
  std::string take_buffered() { return std::exchange(buffer_, {}); }
  // The Content-Length, or 0 without one.
  [[nodiscard]] std::uint64_t announced_bytes() const;

  class Parser;

 private:
  Task<Result<>> advance();
  Task<Result<bool>> read_announced(std::string& into, std::uint64_t& left);

  Stream& stream_;
  Kind kind_;
  std::string buffer_;
  std::unique_ptr<Parser> parser_;
  std::optional<std::uint64_t> body_left_;  // Such a body needs no parser.
};

}  // namespace paddock::http
