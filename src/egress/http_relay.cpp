#include "egress/http_relay.h"

#include <fmt/core.h>

#include "base/text.h"
#include "wire/masker.h"

namespace paddock {
namespace {

constexpr int max_interim_responses = 16;

std::string request_head(const http::Exchange& exchange, http::Headers headers) {
  const http::Head& head = exchange.head();
  if (head.length) {
    headers.lines.emplace_back("Content-Length", std::to_string(*head.length));
  } else if (exchange.has_body()) {
    headers.lines.emplace_back("Transfer-Encoding", "chunked");
  }
  if (head.headers.lists("Upgrade", "websocket") && !exchange.has_body()) {
    headers.lines.insert(headers.lines.end(),
                         {{"Connection", "Upgrade"}, {"Upgrade", "websocket"}});
  }
  return fmt::format("{} {} HTTP/1.1\r\n{}\r\n", head.method, head.target, headers.text());
}

Task<> send_body(http::Exchange& exchange, Upstream& upstream, bool& whole) {
  while (!whole) {
    const auto piece = co_await exchange.read_some();
    if (!piece) co_return upstream.stream->abort();
    if (!co_await upstream.stream->write(exchange.head().length ? *piece : http::chunk_of(*piece)))
      co_return;
    whole = piece->empty();
  }
}

Task<Result<http::Head>> final_head(Upstream& upstream, bool without_body) {
  for (int count = 0; count < max_interim_responses; ++count) {
    auto head = co_await upstream.reader.read_head(without_body);
    if (!head || head->status >= 200 || head->status == 101) co_return head;
  }
  co_return Error{Code::unavailable, "it sends only interim responses", {}};
}

Result<> alter(http::Head& head, const Alterations& alterations) {
  if (alterations.adjust) alterations.adjust(head.headers);
  if (alterations.masked.empty()) return {};
  if (head.status == 101 ||
      lowercase(head.headers.find("Content-Encoding").value_or("identity")) != "identity") {
    return Error{Code::unavailable,
                 "its answer is compressed or a WebSocket, so a secret could not be kept out of it",
                 {}};
  }
  for (auto& [name, value] : head.headers.lines) {
    wire::mask(name, alterations.masked);
    wire::mask(value, alterations.masked);
  }
  return {};
}

Task<Result<>> send_response(http::Exchange& exchange, Upstream& upstream,
                             const Alterations& alterations) {
  auto head = co_await final_head(upstream, exchange.method() == "HEAD");
  if (!head) co_return head.error();
  drop_hop_headers(head->headers);
  CO_RETURN_IF_ERROR(alter(*head, alterations));
  if (head->status == 101) {
    if (!exchange.headers().lists("Upgrade", "websocket") || exchange.has_body())
      co_return Error{Code::unavailable, "it switched protocols unasked", {}};
    head->headers.lines.emplace_back("Upgrade", "websocket");
    const auto client = co_await exchange.take_over(std::move(head->headers));
    co_await splice(client, with_prefix(upstream.stream, upstream.reader.take_buffered()));
    co_return Result<>();
  }

  // What has come with the head leaves with it, in one write.
  std::string piece;
  Result<bool> more = true;
  wire::Masker masker(alterations.masked);
  const auto next = [&] {
    return alterations.masked.empty() ? std::exchange(piece, {})
                                      : masker.pass(std::exchange(piece, {}));
  };
  if (head->length && upstream.reader.has_buffered())
    more = co_await upstream.reader.read_some(piece);
  co_await exchange.begin(std::move(head->headers), head->length, head->status, next());
  while (more && !upstream.reader.message_done()) {
    if (alterations.masked.empty()) {
      more = co_await exchange.send_from(upstream.reader);
      if (!more || *more) continue;
    }
    more = co_await upstream.reader.read_some(piece);
    co_await exchange.send_in_time(next());
  }
  if (!more) exchange.abort();
  co_await exchange.end(masker.finish());
  upstream.reusable = more && head->keep_alive && !upstream.reader.has_buffered();
  co_return Result<>();
}

// A server may answer before it has read the body, and then need not read it at all.
Task<> answer_early(http::Exchange& exchange, Upstream& upstream, const Alterations& alterations,
                    const bool& whole, Result<>& outcome) {
  outcome = co_await send_response(exchange, upstream, alterations);
  if (!whole) upstream.stream->abort();
}

}  // namespace

void drop_hop_headers(http::Headers& headers) {
  const std::string named(headers.find("Connection").value_or(""));
  for (const auto name : split(named, ',')) headers.remove(trim(name));
  for (const char* name :
       {"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "TE", "Trailer",
        "Transfer-Encoding", "Upgrade", "Content-Length", "Expect"}) {
    headers.remove(name);
  }
}

Task<Result<>> relay(http::Exchange& exchange, http::Headers headers, Upstream& upstream,
                     Alterations alterations) {
  upstream.reusable = false;
  CO_RETURN_IF_ERROR(co_await upstream.stream->write(request_head(exchange, std::move(headers))));
  if (!exchange.has_body()) co_return co_await send_response(exchange, upstream, alterations);

  bool whole = false;
  Result<> outcome;
  std::vector<Task<>> both;
  both.push_back(send_body(exchange, upstream, whole));
  both.push_back(answer_early(exchange, upstream, alterations, whole, outcome));
  co_await all_of(std::move(both));
  co_return outcome;
}

}  // namespace paddock
