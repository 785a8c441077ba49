#pragma once

#include "egress/framed_masker.h"
#include "net/http_server.h"
#include "wire/mux.h"

// One HTTP request, passed to another server and answered from there, streamed both ways.
namespace paddock {

// A connection to that server.
struct Upstream {
  explicit Upstream(std::shared_ptr<Stream> opened) : stream(std::move(opened)) {}

  std::shared_ptr<Stream> stream;
  http::Reader reader{*stream, http::Reader::Kind::responses};
  bool reusable = false;
};

// Removes the headers that are about one connection, and not about the message.
void drop_hop_headers(http::Headers& headers);

// What is done to the response.
struct Alterations {
  std::function<void(http::Headers&)> adjust;
  // With any of these, a compressed response is refused, since it could hide one.
  std::vector<std::string> masked;
};

// Masks a response's headers or trailers. Fails if they say that its body is compressed.
Result<> mask_headers(http::Headers& headers, const std::vector<std::string>& secrets);

// For the body of an HTTP/2 response with these headers.
FramedMasker masker_for(const http::Headers& headers, std::vector<std::string> secrets);

// `headers` are those to send, without any about the connection. It fails only while nothing has
// been answered.
Task<Result<>> relay(http::Exchange& exchange, http::Headers headers, Upstream& upstream,
                     Alterations alterations);

}  // namespace paddock
