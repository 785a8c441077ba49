#pragma once

#include "base/descriptor.h"
#include "net/http.h"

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
  explicit Connection(std::shared_ptr<Descriptor> socket)
      : socket_(std::move(socket)), reader_(*socket_, Reader::Kind::responses) {}

  // Gives the response's head. Its body is then read from `body()`.
  Task<Result<Head>> send(Request request);
  Reader& body() { return reader_; }

  [[nodiscard]] bool reusable() const;
  void abort() { socket_->abort(); }

 private:
  std::shared_ptr<Descriptor> socket_;
  Reader reader_;
  Task<Result<>> send_chunks(Source body);

  bool keep_alive_ = false;
};

}  // namespace paddock::http
