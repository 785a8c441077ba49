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

// A server's side of a WebSocket.
class MaskedWebSocket final : public Stream {
 public:
  MaskedWebSocket(std::shared_ptr<Stream> server, std::vector<std::string> secrets)
      : server_(std::move(server)), masker_(FramedMasker::Framing::websocket, std::move(secrets)) {}

  Task<Result<std::size_t>> read(std::string& into, std::size_t limit) override {
    while (ready_.empty()) {
      std::string piece;
      const auto count = co_await server_->read(piece, limit);
      if (!count || *count == 0) co_return count;
      auto passed = masker_.pass(piece);
      if (!passed) co_return passed.error();
      ready_ = std::move(*passed);
    }
    const std::size_t count = std::min(limit, ready_.size());
    into.append(ready_, 0, count);
    ready_.erase(0, count);
    co_return count;
  }

  Task<Result<>> write(std::string_view bytes) override { return server_->write(bytes); }
  void finish() override { server_->finish(); }
  void abort() override { server_->abort(); }

 private:
  std::shared_ptr<Stream> server_;
  FramedMasker masker_;
  std::string ready_;
};

Task<Result<>> join_websocket(http::Exchange& exchange, Upstream& upstream, http::Headers headers,
                              const Alterations& alterations) {
  if (!exchange.headers().lists("Upgrade", "websocket") || exchange.has_body())
    co_return Error{Code::unavailable, "it switched protocols unasked", {}};
  headers.lines.emplace_back("Upgrade", "websocket");
  const auto client = co_await exchange.take_over(std::move(headers));
  auto server = with_prefix(upstream.stream, upstream.reader.take_buffered());
  if (!alterations.masked.empty())
    server = std::make_shared<MaskedWebSocket>(std::move(server), alterations.masked);
  co_await splice(client, std::move(server));
  co_return Result<>();
}

Task<Result<>> send_response(http::Exchange& exchange, Upstream& upstream,
                             const Alterations& alterations) {
  auto head = co_await final_head(upstream, exchange.method() == "HEAD");
  if (!head) co_return head.error();
  drop_hop_headers(head->headers);
  if (alterations.adjust) alterations.adjust(head->headers);
  CO_RETURN_IF_ERROR(mask_headers(head->headers, alterations.masked));
  if (head->status == 101)
    co_return co_await join_websocket(exchange, upstream, std::move(head->headers), alterations);

  // What has come with the head leaves with it, in one write.
  std::string piece;
  Result<bool> more = true;
  wire::Masker masker(alterations.masked, wire::Masker::Holding::last_word);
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

Result<> mask_headers(http::Headers& headers, const std::vector<std::string>& secrets) {
  if (secrets.empty()) return {};
  if (headers.find("Sec-WebSocket-Extensions") ||
      lowercase(headers.find("Content-Encoding").value_or("identity")) != "identity") {
    return Error{
        Code::unavailable, "its answer is compressed, so a secret could not be kept out of it", {}};
  }
  for (auto& [name, value] : headers.lines) {
    wire::mask(name, secrets);
    wire::mask(value, secrets);
  }
  return {};
}

FramedMasker masker_for(const http::Headers& headers, std::vector<std::string> secrets) {
  const std::string type = headers.media_type();
  const bool has_messages =
      (type.starts_with("application/grpc") && !type.starts_with("application/grpc-web-text")) ||
      type.starts_with("application/connect+");
  return {has_messages ? FramedMasker::Framing::grpc : FramedMasker::Framing::none,
          std::move(secrets)};
}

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
