#pragma once

// Errors, pages and streams as E2B's SDKs expect them.

#include "frontends/e2b/session.h"

namespace paddock::e2b {

// It gets the status 501.
Error not_offered(std::string_view what, std::string remedy);
bool is_not_offered(const Error& error);
bool names_unknown_user(const Error& error);

// With the error's own status, unless one is given.
http::Response error_response(const Error& error, int status = 0);
inline http::Response no_content() { return {204}; }

// A sandbox that is paused answers at its ports as if it were missing.
bool answers_at_ports(const SandboxRecord& record);
http::Response sandbox_not_found(std::string_view id);
// Asked after a failure, since a pause ends a sandbox's calls before its record tells of it.
Task<bool> has_left(SandboxPtr sandbox);

// An empty object for an empty body.
Task<Result<json::value>> read_json(http::Exchange& exchange);
// Empty if the query does not have it.
Result<std::optional<std::int64_t>> number_parameter(const Target& target, std::string_view name);

struct Listed {
  std::string position;  // Items sort by this.
  json::value item;
};

enum class Order : std::uint8_t { ascending, descending };

// The page that the query's limit and nextToken ask for.
Result<http::Response> page_of(std::vector<Listed> all, const Target& target, Order order);

// An answer that is sent piece by piece, with a sign of life whenever it has been silent.
class StreamedResponse {
 public:
  struct Options {
    std::string content_type;
    std::string keepalive;
    Clock::duration interval;
    bool keepalive_may_come_first = false;
  };

  StreamedResponse(http::Exchange& exchange, Options options)
      : exchange_(exchange), options_(std::move(options)) {}

  Task<> send(std::string bytes);
  Task<> end(std::string last_bytes);
  // Sends signs of life for as long as the work takes.
  Task<Result<json::value>> keep_alive_during(Task<Result<json::value>> work);

 private:
  Task<> finish_work(Task<Result<json::value>> work);
  Task<> send_keepalives();

  http::Exchange& exchange_;
  Options options_;
  Semaphore writing_;
  Clock::time_point last_sent_ = Clock::now();
  std::optional<Result<json::value>> outcome_;
  AsyncCondition finished_;
};

}  // namespace paddock::e2b
