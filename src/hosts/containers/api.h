#pragma once

#include "base/json.h"
#include "net/http_client.h"

namespace paddock {

// The HTTP API of Docker or Kubernetes. Each request has a connection of its own.
class EngineApi {
 public:
  using Connector = std::function<Task<Result<Socket>>()>;
  using ConnectionPtr = std::shared_ptr<http::Connection>;

  // `headers` gives those of every request.
  EngineApi(std::string name, Connector connect, std::function<http::Headers()> headers)
      : name_(std::move(name)), connect_(std::move(connect)), headers_(std::move(headers)) {}

  // It goes before the target of every request from now on.
  void set_prefix(std::string prefix) { prefix_ = std::move(prefix); }

  // Up to the response's body. A refusal has the engine's message: 404 is `not_found`, 409
  // `conflict`.
  Task<Result<ConnectionPtr>> open(http::Request request, Clock::duration limit = 2min) const;
  // Null for an empty answer.
  Task<Result<json::value>> call(std::string method, std::string target, json::value body = nullptr,
                                 Clock::duration limit = 2min) const;
  // A call whose answer does not matter, and that succeeds if its object is gone.
  Task<Result<>> tell(std::string method, std::string target) const;

 private:
  std::string name_;
  std::string prefix_;
  Connector connect_;
  std::function<http::Headers()> headers_;
};

Source body_of(EngineApi::ConnectionPtr connection);

// The JSON objects of a body that has one to a line.
class JsonLines {
 public:
  explicit JsonLines(EngineApi::ConnectionPtr connection) : connection_(std::move(connection)) {}
  // Null at the end.
  Task<Result<json::value>> next();

 private:
  EngineApi::ConnectionPtr connection_;
  std::string buffer_;
};

// The member at a path with dots, such as "status.phase". Null if there is none.
const json::value& at_path(const json::value& value, std::string_view path);
json::array items_at(const json::value& value, std::string_view path);
std::string text_at(const json::value& value, std::string_view path);

}  // namespace paddock
