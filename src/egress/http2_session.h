#pragma once

#include <memory>

#include "base/loop.h"
#include "base/stream.h"
#include "net/http.h"

struct nghttp2_session;

namespace paddock {

// One end of an HTTP/2 connection, by nghttp2. The peer may send only as much as has been
// `consume`d.
class Http2Session {
 public:
  using StreamId = std::int32_t;

  // What is yet to be sent on a stream, after its headers.
  struct Body {
    std::string data;
    bool ended = false;
    http::Headers trailers;
  };

  class Listener {
   public:
    Listener() = default;
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    virtual ~Listener() = default;

    // Of a request, a response or trailers, with those whose names begin with a colon.
    virtual void on_headers(Http2Session& session, StreamId id, http::Headers headers,
                            bool ends) = 0;
    virtual void on_data(Http2Session& session, StreamId id, std::string_view bytes) = 0;
    virtual void on_end(Http2Session& session, StreamId id) = 0;
    virtual void on_sent(Http2Session& session, StreamId id, std::size_t bytes) = 0;
    virtual void on_close(Http2Session& session, StreamId id, std::uint32_t code) = 0;
    virtual void on_goaway(Http2Session& session) = 0;
  };

  enum class Role : std::uint8_t { client, server };

  Http2Session(Role role, Listener& listener, std::int32_t window_bytes);

  // False if the connection cannot go on.
  bool receive(std::string_view bytes);
  // Writes until the session is over, or `close` is called.
  Task<> write_to(Stream& stream);
  void close();

  // Without a body, the headers end the stream. The id is negative if no request can be sent.
  StreamId request(const http::Headers& headers, std::shared_ptr<Body> body);
  void respond(StreamId id, const http::Headers& headers, std::shared_ptr<Body> body);
  // After its body has changed.
  void resume(StreamId id);
  void consume(StreamId id, std::size_t bytes);
  void reset(StreamId id, std::uint32_t code);
  // The streams that are open may finish.
  void go_away();

  struct Callbacks;

 private:
  Listener& listener_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  std::int32_t window_bytes_;
  std::int32_t consumed_ = 0;  // Since the peer was last given room.
  std::map<StreamId, std::shared_ptr<Body>> bodies_;
  http::Headers incoming_;
  std::size_t incoming_bytes_ = 0;
  AsyncCondition has_work_;
  bool closed_ = false;
};

}  // namespace paddock
