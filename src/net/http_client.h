#pragma once

#include "base/descriptor.h"
#include "net/http.h"
#include "net/sockets.h"

namespace paddock::http {

struct Request {
  std::string method;
  std::string target;
  Headers headers;
  std::string body;
  Source streamed_body;  // In its place.
};

// A connection to a server, for one request after another.
class Connection {
 public:
  explicit Connection(Socket socket)
      : socket_(std::move(socket)), reader_(*socket_.stream, Reader::Kind::responses) {}

  // Gives the response's head. Its body is then read from `body()`.
  Task<Result<Head>> send(Request request);
  Reader& body() { return reader_; }

  [[nodiscard]] bool reusable() const;
  void abort() const { socket_.raw->abort(); }
  // After a response with the status 101.
  std::shared_ptr<Stream> take_over() {
    return with_prefix(socket_.stream, reader_.take_buffered());
  }

 private:
  Socket socket_;
  Reader reader_;
  Task<Result<>> send_chunks(Source body) const;

  bool keep_alive_ = false;
};

}  // namespace paddock::http
