#pragma once

#include "features/connections/transport.h"

namespace paddock {

// MCP's client side, in both eras. It connects at its first use, and again after a loss.
class McpClient {
 public:
  using Opener = std::function<Task<Result<TransportPtr>>(std::stop_token)>;

  McpClient(std::string transport_name, Opener open)
      : transport_name_(std::move(transport_name)), open_(std::move(open)) {}
  McpClient(const McpClient&) = delete;
  McpClient& operator=(const McpClient&) = delete;
  ~McpClient() { close(); }

  Task<Result<json::array>> list_tools(std::stop_token stop);
  // A call that may have run is never sent again.
  Task<Result<json::value>> call_tool(std::string name, json::object arguments,
                                      std::stop_token stop);
  void close();
  [[nodiscard]] const std::string& version() const { return version_; }

 private:
  Task<Result<>> connect(std::stop_token stop);
  Task<Result<bool>> is_modern(TransportPtr transport, std::stop_token stop);
  Task<Result<>> initialize(TransportPtr transport, std::stop_token stop);
  Task<Result<json::value>> exchange(TransportPtr transport, std::string method,
                                     json::object params, http::Headers headers,
                                     std::stop_token stop);
  Task<Result<json::value>> request(std::string method, json::object params, http::Headers headers,
                                    std::stop_token stop);
  [[nodiscard]] bool mirrors_parameters() const;

  std::string transport_name_;
  Opener open_;
  TransportPtr transport_;
  std::string version_;
  std::int64_t next_id_ = 1;
  std::map<std::string, json::value> schemas_;
  Deadline schemas_due_;
  bool connecting_ = false;
  AsyncCondition connected_;
};

}  // namespace paddock
