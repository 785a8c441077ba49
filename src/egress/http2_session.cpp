#include "egress/http2_session.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>

namespace paddock {
namespace {

constexpr std::uint32_t max_streams = 100;
// The connection's window, in those of streams. Fewer streams than this can stall and hold up none.
constexpr std::int32_t stream_windows = 16;
constexpr std::size_t max_header_list_bytes = 65'536;
// Frames wait here for a peer that does not read, or that allows few streams.
constexpr std::size_t max_queued_frames = 1000;

std::string_view bytes_at(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// It points into `headers`. None goes into HPACK's table, whose effect on sizes could betray a
// secret.
std::vector<nghttp2_nv> name_value_list(const http::Headers& headers) {
  const auto pointer = [](const std::string& text) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): nghttp2 only copies it.
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> list;
  list.reserve(headers.lines.size());
  for (const auto& [name, value] : headers.lines)
    list.push_back(
        {pointer(name), pointer(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NO_INDEX});
  return list;
}

}  // namespace

struct Http2Session::Callbacks {
  static Http2Session& of(void* self) { return *static_cast<Http2Session*>(self); }

  static int begin_headers(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                           void* self) {
    of(self).incoming_ = {};
    of(self).incoming_bytes_ = 0;
    return 0;
  }

  static int header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                    const std::uint8_t* name, std::size_t name_bytes, const std::uint8_t* value,
                    std::size_t value_bytes, std::uint8_t /*flags*/, void* self) {
    of(self).incoming_bytes_ += name_bytes + value_bytes + 32;
    if (of(self).incoming_bytes_ > max_header_list_bytes) return NGHTTP2_ERR_CALLBACK_FAILURE;
    of(self).incoming_.lines.emplace_back(bytes_at(name, name_bytes), bytes_at(value, value_bytes));
    return 0;
  }

  static int frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    Http2Session& session = of(self);
    const nghttp2_frame_hd& head = frame->hd;
    const bool ends = (head.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (head.type == NGHTTP2_HEADERS)
      session.listener_.on_headers(session, head.stream_id, std::exchange(session.incoming_, {}),
                                   ends);
    if (ends && (head.type == NGHTTP2_HEADERS || head.type == NGHTTP2_DATA))
      session.listener_.on_end(session, head.stream_id);
    if (head.type == NGHTTP2_GOAWAY) session.listener_.on_goaway(session);
    return 0;
  }

  static int data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, StreamId id,
                  const std::uint8_t* bytes, std::size_t size, void* self) {
    of(self).listener_.on_data(of(self), id, bytes_at(bytes, size));
    return 0;
  }

  static int close(nghttp2_session* /*session*/, StreamId id, std::uint32_t code, void* self) {
    of(self).bodies_.erase(id);
    of(self).listener_.on_close(of(self), id, code);
    return 0;
  }

  static ssize_t read_body(nghttp2_session* session, StreamId id, std::uint8_t* into,
                           std::size_t room, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                           void* self) {
    const auto found = of(self).bodies_.find(id);
    if (found == of(self).bodies_.end()) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    Body& body = *found->second;
    const std::size_t count = std::min(room, body.data.size());
    if (count == 0 && !body.ended) return NGHTTP2_ERR_DEFERRED;
    std::copy_n(body.data.begin(), count, into);
    body.data.erase(0, count);
    if (body.data.empty() && body.ended) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (const auto list = name_value_list(body.trailers); !list.empty()) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        ::nghttp2_submit_trailer(session, id, list.data(), list.size());
      }
    }
    of(self).listener_.on_sent(of(self), id, count);
    return static_cast<ssize_t>(count);
  }

  static constexpr nghttp2_data_provider provider{{}, &read_body};
};

Http2Session::Http2Session(Role role, Listener& listener, std::int32_t window_bytes)
    : listener_(listener), session_(nullptr, &::nghttp2_session_del), window_bytes_(window_bytes) {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  if (::nghttp2_session_callbacks_new(&callbacks) != 0 || ::nghttp2_option_new(&options) != 0)
    throw std::bad_alloc();
  ::nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, &Callbacks::begin_headers);
  ::nghttp2_session_callbacks_set_on_header_callback(callbacks, &Callbacks::header);
  ::nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, &Callbacks::frame);
  ::nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, &Callbacks::data);
  ::nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, &Callbacks::close);
  ::nghttp2_option_set_no_auto_window_update(options, 1);
  ::nghttp2_option_set_no_closed_streams(options, 1);
  ::nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
  nghttp2_session* made = nullptr;
  const int status =
      (role == Role::client ? &::nghttp2_session_client_new2 : &::nghttp2_session_server_new2)(
          &made, callbacks, this, options);
  ::nghttp2_session_callbacks_del(callbacks);
  ::nghttp2_option_del(options);
  if (status != 0) throw std::bad_alloc();
  session_.reset(made);

  const auto settings = std::to_array<nghttp2_settings_entry>(
      {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, max_streams},
       {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, static_cast<std::uint32_t>(window_bytes)},
       {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}});
  ::nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, settings.data(),
                            settings.size() - (role == Role::server ? 1 : 0));
  ::nghttp2_session_set_local_window_size(made, NGHTTP2_FLAG_NONE, 0,
                                          stream_windows * window_bytes);
}

bool Http2Session::receive(std::string_view bytes) {
  const auto taken = ::nghttp2_session_mem_recv(
      session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  has_work_.notify();
  return taken >= 0 &&
         ::nghttp2_session_get_outbound_queue_size(session_.get()) <= max_queued_frames;
}

Task<> Http2Session::write_to(Stream& stream) {
  while (!closed_) {
    std::string bytes;
    while (bytes.size() < chunk_bytes) {
      const std::uint8_t* piece = nullptr;
      const auto count = ::nghttp2_session_mem_send(session_.get(), &piece);
      if (count < 0) co_return;
      if (count == 0) break;
      bytes += bytes_at(piece, count);
    }
    if (!bytes.empty()) {
      if (!co_await stream.write(bytes)) co_return;
    } else if (::nghttp2_session_want_read(session_.get()) == 0 &&
               ::nghttp2_session_want_write(session_.get()) == 0) {
      co_return;
    } else {
      co_await has_work_.wait();
    }
  }
}

void Http2Session::close() {
  closed_ = true;
  has_work_.notify();
}

Http2Session::StreamId Http2Session::request(const http::Headers& headers,
                                             std::shared_ptr<Body> body) {
  if (closed_ || ::nghttp2_session_check_request_allowed(session_.get()) == 0 ||
      ::nghttp2_session_get_outbound_queue_size(session_.get()) > max_queued_frames / 2)
    return -1;
  const auto list = name_value_list(headers);
  const StreamId id = ::nghttp2_submit_request(session_.get(), nullptr, list.data(), list.size(),
                                               body ? &Callbacks::provider : nullptr, nullptr);
  if (id > 0 && body) bodies_[id] = std::move(body);
  has_work_.notify();
  return id;
}

void Http2Session::respond(StreamId id, const http::Headers& headers, std::shared_ptr<Body> body) {
  const auto list = name_value_list(headers);
  ::nghttp2_submit_response(session_.get(), id, list.data(), list.size(),
                            body ? &Callbacks::provider : nullptr);
  if (body) bodies_[id] = std::move(body);
  has_work_.notify();
}

void Http2Session::resume(StreamId id) {
  ::nghttp2_session_resume_data(session_.get(), id);
  has_work_.notify();
}

void Http2Session::consume(StreamId id, std::size_t bytes) {
  if (bytes == 0) return;
  ::nghttp2_session_consume_stream(session_.get(), id, bytes);
  // nghttp2 would wait for half of the connection's window, which stalled streams may hold.
  consumed_ += static_cast<std::int32_t>(bytes);
  if (consumed_ >= window_bytes_ / 2)
    ::nghttp2_submit_window_update(session_.get(), NGHTTP2_FLAG_NONE, 0,
                                   std::exchange(consumed_, 0));
  has_work_.notify();
}

void Http2Session::reset(StreamId id, std::uint32_t code) {
  ::nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, id, code);
  has_work_.notify();
}

void Http2Session::go_away() {
  ::nghttp2_submit_goaway(session_.get(), NGHTTP2_FLAG_NONE,
                          ::nghttp2_session_get_last_proc_stream_id(session_.get()),
                          NGHTTP2_NO_ERROR, nullptr, 0);
  has_work_.notify();
}

}  // namespace paddock
