#pragma once

#include "frontends/mcp/server.h"
#include "net/http_server.h"

namespace paddock::mcp {

// Streamable HTTP. The gateway has already checked Host, Origin and the key.
class HttpTransport {
 public:
  HttpTransport() = default;
  // With these tools, whatever a request asks for.
  explicit HttpTransport(Toolset toolset) : fixed_(std::move(toolset)) {}

  Task<> serve(http::Exchange& exchange, Caller caller, Invoker invoke);

 private:
  struct Entry {
    Caller owner;
    std::shared_ptr<Session> session;
    Clock::time_point last_used;
  };

  Task<> post(http::Exchange& exchange, Caller caller, Invoker invoke);
  std::shared_ptr<Session> find_session(std::string_view id, const Caller& caller);
  std::shared_ptr<AbandonedCalls> abandoned_by(const Caller& caller);
  std::string open_session(const Caller& caller, std::shared_ptr<Session> session);

  std::optional<Toolset> fixed_;
  std::map<std::string, Entry, std::less<>> sessions_;
  // By key and not by session, since the modern era has none.
  std::map<std::string, std::shared_ptr<AbandonedCalls>> abandoned_;
};

}  // namespace paddock::mcp
