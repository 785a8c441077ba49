#include "egress/web_client.h"

#include "base/time_limit.h"
#include "base/version.h"

namespace paddock {

json::value WebResponse::document() const {
  return head.status / 100 == 2 ? parse_json(body).value_or(nullptr) : nullptr;
}

http::Request on_the_wire(WebRequest request) {
  auto& lines = request.headers.lines;
  lines.insert(lines.begin(), {{"Host", request.url.origin.authority.text()},
                               {"User-Agent", std::string("paddock/") + paddock_version}});
  return {std::move(request.method), std::move(request.url.target), std::move(request.headers),
          std::move(request.body)};
}

Task<Result<std::shared_ptr<http::Connection>>> WebClient::connect(Origin origin,
                                                                   std::stop_token stop) {
  const auto socket = co_await dialler_.dial(client_, origin.authority.host, origin.port());
  if (!socket) co_return socket.error();
  if (origin.scheme == "http") co_return std::make_shared<http::Connection>(Socket{*socket});
  const std::stop_callback on_stop(stop, [&] { (*socket)->abort(); });
  const auto secured = co_await tls_.connect(*socket, origin.authority.host);
  if (!secured) co_return secured.error().during(origin.text());
  co_return std::make_shared<http::Connection>(Socket{*socket, *secured});
}

Task<Result<WebResponse>> WebClient::exchange(WebRequest request, std::size_t max_bytes,
                                              std::stop_token stop) {
  const std::string origin = request.url.origin.text();
  const auto connection = co_await connect(request.url.origin, stop);
  if (!connection) co_return connection.error();
  const std::stop_callback on_stop(stop, [&] { (*connection)->abort(); });
  auto head = co_await (*connection)->send(on_the_wire(std::move(request)));
  Result<std::string> body = head ? Result<std::string>() : head.error();
  if (head) body = co_await (*connection)->body().read_body(max_bytes);
  if (body) co_return WebResponse{std::move(*head), std::move(*body)};
  const bool oversized = body.error().code == Code::too_large;
  co_return Error{oversized ? Code::too_large : Code::unavailable,
                  origin + ": " + body.error().cause,
                  oversized ? "Download it in a sandbox." : "Try again."};
}

Task<Result<WebResponse>> WebClient::send(WebRequest request, std::size_t max_bytes,
                                          std::stop_token stop) {
  const TimeLimit limit(30s, stop);
  const std::string origin = request.url.origin.text();
  auto response = co_await exchange(std::move(request), max_bytes, limit.token());
  if (!response && limit.expired())
    co_return Error{Code::unavailable, origin + " did not answer in time", "Try again later."};
  co_return response;
}

}  // namespace paddock
