#pragma once

#include <memory>
#include <stop_token>

#include "base/json.h"
#include "egress/dialler.h"
#include "net/http_client.h"
#include "net/tls.h"
#include "net/url.h"

namespace paddock {

struct WebRequest {
  Url url;
  std::string method = "GET";
  http::Headers headers;
  std::string body;
};

struct WebResponse {
  http::Head head;
  std::string body;

  // Null unless the status is 2xx and the body is JSON.
  [[nodiscard]] json::value document() const;
};

// The gateway's own HTTP requests, under one policy. No redirect is followed.
class WebClient {
 public:
  WebClient(Dialler& dialler, TlsContext tls, EgressPolicy policy)
      : dialler_(dialler), tls_(std::move(tls)), client_{std::move(policy), Semaphore(8)} {}

  Task<Result<std::shared_ptr<http::Connection>>> connect(Origin origin, std::stop_token stop);
  // The whole exchange, within 30 seconds.
  Task<Result<WebResponse>> send(WebRequest request, std::size_t max_bytes,
                                 std::stop_token stop = {});
  [[nodiscard]] const EgressPolicy& policy() const { return client_.policy; }

 private:
  Task<Result<WebResponse>> exchange(WebRequest request, std::size_t max_bytes,
                                     std::stop_token stop);

  Dialler& dialler_;
  TlsContext tls_;
  EgressClient client_;
};

// With the headers that every request has.
http::Request on_the_wire(WebRequest request);

}  // namespace paddock
