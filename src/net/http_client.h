#pragma once

#include "base/descriptor.h"
#include "net/http.h"

namespace paddock::http {

struct Request {
  std::string method;
  std::string target;
  Headers headers;
  std::string body;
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

 private:
  std::shared_ptr<Descriptor> socket_;
  Reader reader_;
  bool keep_alive_ = false;
};

}  // namespace paddock::http
