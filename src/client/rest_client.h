#pragma once

#include "api/operation.h"
#include "net/http_client.h"

namespace paddock::rest {

// Operations on a gateway in another process.
class Client : public std::enable_shared_from_this<Client> {
 public:
  struct Options {
    std::function<Task<Result<Socket>>()> connect;
    std::string host = "localhost";
    std::string key;
  };

  explicit Client(Options options) : options_(std::move(options)) {}

  // An `Invoker`. A call is never sent twice, since it may have run.
  Task<Result<json::value>> invoke(const Operation& operation, json::value arguments,
                                   Observer observer = {});

  // For a route that is no operation.
  Task<Result<json::value>> exchange(http::Request request, Observer observer = {});

 private:
  static Task<> cancel(std::shared_ptr<Client> self, std::weak_ptr<const std::string> call);

  Options options_;
  std::vector<std::unique_ptr<http::Connection>> idle_;
};

}  // namespace paddock::rest
