#pragma once

#include "egress/http2_hosts.h"
#include "egress/policy.h"
#include "egress/tls_hello.h"

namespace paddock {

// Judges the hosts that a client names on one connection: in a TLS handshake, and in each request
// of HTTP/1 or HTTP/2. A connection that opens with anything else passes. Pure, and the input may
// be hostile.
//
// Nothing is held back. A server acts only on a whole name, so it is enough that the bytes which
// complete a bad one never reach it.
class RequestInspector {
 public:
  RequestInspector(EgressPolicy policy, HostPort dialled)
      : policy_(std::move(policy)), dialled_(std::move(dialled)) {}

  // After a failure these bytes must not be passed on, nor any later ones.
  Result<> feed(std::string_view bytes);

 private:
  enum class State : std::uint8_t { start, headers, chunk_size, trailers, tls, http2, passing };

  // What the first line showed the connection to be.
  enum class Protocol : std::uint8_t { unknown, http, other };

  // What the head of a request has said so far.
  struct Head {
    bool lacks_host = false;
    bool chunked = false;
    std::optional<std::int64_t> length;
  };

  Result<> take_tls(std::string_view bytes);
  Result<> take_http2(std::string_view bytes);
  bool take_line(std::string_view& bytes);
  Result<> read_line(std::string_view line);
  Result<> read_first_line(std::string_view line);
  [[nodiscard]] bool is_request_line(const Names& words) const;
  Result<> read_header(std::string_view line);
  Result<> end_head();
  Result<> read_chunk_size(std::string_view line);
  [[nodiscard]] Result<> judge(std::string_view authority) const;

  EgressPolicy policy_;
  HostPort dialled_;
  State state_ = State::start;
  Protocol protocol_ = Protocol::unknown;
  std::uint64_t skipping_ = 0;  // Bytes that name nothing, before `state_` goes on.
  std::string line_;            // Without its middle, if it is long.
  bool line_has_version_ = false;
  bool line_is_cut_ = false;
  int other_lines_ = 0;
  Head head_;
  TlsHello hello_;
  std::optional<Http2Hosts> http2_;
};

}  // namespace paddock
