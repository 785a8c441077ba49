#include "egress/http2_relay.h"

#include <nghttp2/nghttp2.h>

#include "base/text.h"
#include "egress/http2_session.h"
#include "egress/http_relay.h"
#include "net/url.h"

namespace paddock {
namespace {

using StreamId = Http2Session::StreamId;

constexpr std::int32_t client_window_bytes = 65'535;  // The client is near.

// A request and its response, each on its way from one session to the other.
struct RelayedStream {
  struct Direction {
    std::shared_ptr<Http2Session::Body> body = std::make_shared<Http2Session::Body>();
    bool has_begun = false;
    std::size_t unconsumed = 0;
  };

  StreamId client_id = 0;
  StreamId server_id = 0;  // Zero until the request is sent.
  bool client_is_open = true;
  bool server_is_open = false;
  bool is_refused = false;
  bool has_request_body = false;
  http::Headers request_headers;
  Direction request;
  Direction response;
  std::optional<FramedMasker> masker;
};

// As HTTP/1 would have it. Empty if its two ways to name a host disagree.
std::optional<http::Head> head_of(const http::Headers& fields) {
  http::Head head{.method = std::string(fields.find(":method").value_or("")),
                  .target = std::string(fields.find(":path").value_or(""))};
  const std::string host(fields.find(":authority").value_or(fields.find("host").value_or("")));
  for (const auto& line : fields.lines) {
    if (line.first == "host" && line.second != host) return std::nullopt;
    if (line.first != "host" && !line.first.starts_with(':')) head.headers.lines.push_back(line);
  }
  head.headers.lines.emplace_back("host", host);
  return head;
}

// `headers` have lost those that HTTP/1 keeps to one connection, of which HTTP/2 needs two.
http::Headers fields_to_send(const http::Head& head, const http::Headers& headers) {
  http::Headers fields{{{":method", head.method},
                        {":scheme", "https"},
                        {":authority", std::string(headers.find("host").value_or(""))},
                        {":path", head.target}}};
  for (const auto& [name, value] : headers.lines) {
    if (lowercase(name) != "host") fields.lines.emplace_back(lowercase(name), value);
  }
  for (const char* name : {"te", "content-length"}) {
    if (const auto value = head.headers.find(name)) fields.lines.emplace_back(name, *value);
  }
  return fields;
}

std::string grpc_message_of(std::string_view text) {
  std::string message;
  for (const char c : text)
    message += c < ' ' || c > '~' || c == '%'
                   ? fmt::format("%{:02X}", static_cast<unsigned char>(c))
                   : std::string(1, c);
  return message;
}

class Http2Relay final : public Http2Session::Listener {
 public:
  explicit Http2Relay(Http2Passage passage) : passage_(std::move(passage)) {}

  Task<> run() {
    std::vector<Task<>> tasks;
    tasks.push_back(read_client());
    tasks.push_back(write_client());
    if (passage_.server) {
      tasks.push_back(read_server());
      tasks.push_back(server_.write_to(*passage_.server));
    }
    co_await all_of(std::move(tasks));
  }

  void on_headers(Http2Session& session, StreamId id, http::Headers headers, bool ends) override {
    if (&session == &client_ && !by_client_.contains(id)) {
      by_client_[id] = new_requests_.emplace_back(std::make_shared<RelayedStream>(RelayedStream{
          .client_id = id, .has_request_body = !ends, .request_headers = std::move(headers)}));
    } else if (const StreamPtr stream = find_wanted(session, id); stream && &session == &client_) {
      stream->request.body->trailers = std::move(headers);
    } else if (stream) {
      take_response_headers(*stream, std::move(headers), ends);
    }
  }

  void on_data(Http2Session& session, StreamId id, std::string_view bytes) override {
    const StreamPtr stream = find_wanted(session, id);
    if (!stream) return session.consume(id, bytes.size());
    if (&session == &client_) {
      stream->request.unconsumed += bytes.size();
      stream->request.body->data += bytes;
      if (stream->server_is_open) server_.resume(stream->server_id);
      return;
    }
    stream->response.unconsumed += bytes.size();
    if (const auto passed = stream->masker ? stream->masker->pass(bytes) : Error{}) {
      stream->response.body->data += *passed;
      client_.resume(stream->client_id);
    } else {
      stream->is_refused = true;
      client_.reset(stream->client_id, NGHTTP2_INTERNAL_ERROR);
    }
  }

  void on_end(Http2Session& session, StreamId id) override {
    const StreamPtr stream = find_wanted(session, id);
    if (!stream) return;
    if (&session == &client_) {
      stream->request.body->ended = true;
      if (stream->server_is_open) server_.resume(stream->server_id);
    } else {
      if (stream->masker) stream->response.body->data += stream->masker->finish();
      stream->response.body->ended = true;
      client_.resume(stream->client_id);
    }
  }

  void on_sent(Http2Session& session, StreamId id, std::size_t bytes) override {
    const StreamPtr stream = find(session, id);
    if (!stream) return;
    const bool to_client = &session == &client_;
    std::size_t& unconsumed = (to_client ? stream->response : stream->request).unconsumed;
    bytes = std::min(bytes, unconsumed);
    unconsumed -= bytes;
    (to_client ? server_ : client_)
        .consume(to_client ? stream->server_id : stream->client_id, bytes);
  }

  void on_close(Http2Session& session, StreamId id, std::uint32_t code) override {
    const StreamPtr stream = find(session, id);
    if (!stream) return;
    drop(stream->request, client_, stream->client_id);
    if (&session == &client_) {
      by_client_.erase(id);
      stream->client_is_open = false;
      drop(stream->response, server_, stream->server_id);
      if (stream->server_is_open) server_.reset(stream->server_id, NGHTTP2_CANCEL);
    } else {
      by_server_.erase(id);
      stream->server_is_open = false;
      if (stream->client_is_open && !stream->response.body->ended)
        client_.reset(stream->client_id, code == NGHTTP2_NO_ERROR ? NGHTTP2_INTERNAL_ERROR : code);
    }
  }

  void on_goaway(Http2Session& session) override {
    if (&session == &server_) client_.go_away();
  }

 private:
  using StreamPtr = std::shared_ptr<RelayedStream>;

  // A request is prepared before more is read, so a client cannot pile them up.
  Task<> read_client() {
    for (std::string bytes; (co_await passage_.client->read(bytes, chunk_bytes)).value_or(0) > 0;
         bytes.clear()) {
      if (!client_.receive(bytes)) break;
      for (const StreamPtr& stream : std::exchange(new_requests_, {})) co_await forward(stream);
    }
    client_.close();
    server_.close();
    passage_.client->abort();
    if (passage_.server) passage_.server->abort();
  }

  Task<> write_client() {
    co_await client_.write_to(*passage_.client);
    passage_.client->finish();
  }

  // What the server has sent before it went is still delivered.
  Task<> read_server() {
    for (std::string bytes; (co_await passage_.server->read(bytes, chunk_bytes)).value_or(0) > 0;
         bytes.clear()) {
      if (!server_.receive(bytes)) break;
    }
    server_.close();
    passage_.server->abort();
    while (!by_server_.empty())
      on_close(server_, by_server_.begin()->first, NGHTTP2_INTERNAL_ERROR);
    client_.go_away();
  }

  Task<> forward(StreamPtr stream) {
    if (!stream->client_is_open) co_return;
    const auto head = head_of(stream->request_headers);
    Result<http::Headers> headers = Error{Code::denied, "the request names two hosts", "Name one."};
    if (head) headers = co_await passage_.prepare(*head);
    if (!stream->client_is_open) co_return;
    if (!head || !headers) co_return refuse(*stream, headers.error());

    const StreamId id = server_.request(fields_to_send(*head, *headers),
                                        stream->has_request_body ? stream->request.body : nullptr);
    if (id < 0) co_return client_.reset(stream->client_id, NGHTTP2_REFUSED_STREAM);
    stream->server_id = id;
    stream->server_is_open = true;
    by_server_[id] = std::move(stream);
  }

  void refuse(RelayedStream& stream, const Error& error) {
    stream.is_refused = stream.response.has_begun = stream.response.body->ended = true;
    drop(stream.request, client_, stream.client_id);
    const bool is_denied = error.code == Code::denied;
    const std::string text = "Paddock: " + error.text();
    if (stream.request_headers.media_type().starts_with("application/grpc")) {
      client_.respond(
          stream.client_id,
          {{{":status", "200"},
            {"content-type", "application/grpc"},
            {"grpc-status", is_denied ? "7" : "14"},  // PERMISSION_DENIED or UNAVAILABLE.
            {"grpc-message", grpc_message_of(text)}}},
          nullptr);
    } else {
      stream.response.body->data = text + "\n";
      client_.respond(
          stream.client_id,
          {{{":status", is_denied ? "403" : "502"}, {"content-type", "text/plain; charset=utf-8"}}},
          stream.request_headers.find(":method") == "HEAD" ? nullptr : stream.response.body);
    }
    if (!passage_.server) client_.go_away();
  }

  // Gives its sender the room back.
  static void drop(RelayedStream::Direction& direction, Http2Session& sender, StreamId id) {
    direction.body->data.clear();
    sender.consume(id, std::exchange(direction.unconsumed, 0));
  }

  void take_response_headers(RelayedStream& stream, http::Headers headers, bool ends) {
    if (headers.find(":status").value_or("").starts_with('1')) return;
    const Strings secrets = passage_.masked();
    const auto masked = mask_headers(headers, secrets);
    if (!masked && !stream.response.has_begun) refuse(stream, masked.error());
    if (!masked) return server_.reset(stream.server_id, NGHTTP2_CANCEL);
    if (std::exchange(stream.response.has_begun, true)) {
      stream.response.body->trailers = std::move(headers);
    } else {
      stream.masker = masker_for(headers, secrets);
      client_.respond(stream.client_id, headers, ends ? nullptr : stream.response.body);
    }
  }

  [[nodiscard]] StreamPtr find(const Http2Session& session, StreamId id) const {
    const auto& streams = &session == &client_ ? by_client_ : by_server_;
    const auto found = streams.find(id);
    return found == streams.end() ? nullptr : found->second;
  }

  // Null unless what arrives on it is still to be passed on.
  [[nodiscard]] StreamPtr find_wanted(const Http2Session& session, StreamId id) const {
    const StreamPtr stream = find(session, id);
    if (!stream || stream->is_refused || !stream->client_is_open) return nullptr;
    return stream->server_is_open || stream->server_id == 0 ? stream : nullptr;
  }

  Http2Passage passage_;
  Http2Session client_{Http2Session::Role::server, *this, client_window_bytes};
  Http2Session server_{Http2Session::Role::client, *this, passage_.window_bytes};
  std::map<StreamId, StreamPtr> by_client_;
  std::map<StreamId, StreamPtr> by_server_;
  std::vector<StreamPtr> new_requests_;
};

}  // namespace

Task<> relay_http2(Http2Passage passage) {
  Http2Relay relay(std::move(passage));
  co_await relay.run();
}

}  // namespace paddock
