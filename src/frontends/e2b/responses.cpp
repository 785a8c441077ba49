#include "frontends/e2b/responses.h"

#include <algorithm>

#include "crypto/base64.h"
#include "os/passwd.h"

namespace paddock::e2b {
namespace {

constexpr std::string_view not_offered_opening = "Paddock does not offer ";
constexpr std::int64_t largest_page = 100;

}  // namespace

Error not_offered(std::string_view what, std::string remedy) {
  return {Code::invalid_argument, std::string(not_offered_opening).append(what), std::move(remedy)};
}

bool is_not_offered(const Error& error) { return error.cause.starts_with(not_offered_opening); }

bool names_unknown_user(const Error& error) { return error.cause.starts_with(no_such_user); }

http::Response error_response(const Error& error, int status) {
  if (status == 0) status = is_not_offered(error) ? 501 : http_status(error.code);
  auto response = http::json_response(status, {{"code", status}, {"message", error.text()}});
  // A quota does not change in a second, and a repeated call might make a second sandbox.
  response.headers.lines.emplace_back("Should-Retry", "false");
  return response;
}

bool answers_at_ports(const SandboxRecord& record) {
  return record.status == Status::running || record.status == Status::sleeping ||
         record.status == Status::starting;
}

http::Response sandbox_not_found(std::string_view id) {
  return http::json_response(
      502,
      {{"sandboxId", one_line(id, 100)}, {"message", "The sandbox was not found"}, {"code", 502}});
}

Task<bool> has_left(SandboxPtr sandbox) {
  if (!sandbox->deleting) std::ignore = co_await SandboxLock::acquire_before(sandbox, after(1min));
  co_return sandbox->deleting || !answers_at_ports(sandbox->record());
}

Task<Result<json::value>> read_json(http::Exchange& exchange) {
  const auto body = co_await exchange.read_body();
  if (!body) co_return body.error();
  auto value = trim(*body).empty() ? json::value() : parse_json(*body);
  if (value && value->is_null()) co_return json::object();
  if (!value || value->is_object()) co_return value;
  co_return Error{Code::invalid_argument, "the body is not a JSON object", "Send one."};
}

Result<std::optional<std::int64_t>> number_parameter(const Target& target, std::string_view name) {
  const std::string text = target.parameter(name);
  const auto number = parse_integer(text);
  if (text.empty() || number >= 0) return number;
  return Error{Code::invalid_argument, std::string(name) + " is " + quote(text),
               "Give a whole number that is not negative."};
}

Result<http::Response> page_of(std::vector<Listed> all, const Target& target, Order order) {
  const auto asked = number_parameter(target, "limit");
  if (!asked) return asked.error();
  const std::int64_t limit = asked->value_or(largest_page);
  if (limit < 1 || limit > largest_page)
    return Error{Code::invalid_argument, "limit is out of range", "Give 1 to 100."};
  const auto last = from_base64url(target.parameter("nextToken"));
  if (!last)
    return Error{Code::invalid_argument, "that is not a nextToken", "Pass it as it was given."};

  const auto precedes = [&](const std::string& a, const std::string& b) {
    return order == Order::ascending ? a < b : a > b;
  };
  if (!last->empty())
    std::erase_if(all, [&](const Listed& one) { return !precedes(*last, one.position); });
  std::ranges::sort(all, precedes, &Listed::position);
  json::array items;
  for (Listed& one : all) {
    if (std::ssize(items) < limit) items.push_back(std::move(one.item));
  }
  auto response = http::json_response(200, items);
  if (std::ssize(all) > limit)
    response.headers.lines.emplace_back("X-Next-Token", to_base64url(all[limit - 1].position));
  return response;
}

Task<> StreamedResponse::send(std::string bytes) {
  const auto permit = co_await writing_.acquire();
  if (exchange_.streaming()) {
    co_await exchange_.send_in_time(std::move(bytes));
  } else {
    const http::Headers headers{
        {{"Content-Type", options_.content_type}, {"X-Content-Type-Options", "nosniff"}}};
    co_await exchange_.begin(headers, {}, 200, std::move(bytes));
  }
  last_sent_ = Clock::now();
}

Task<> StreamedResponse::end(std::string last_bytes) {
  if (!exchange_.streaming()) co_await send("");
  co_await exchange_.end(std::move(last_bytes));
}

Task<> StreamedResponse::finish_work(Task<Result<json::value>> work) {
  outcome_ = co_await std::move(work);
  finished_.notify();
}

Task<> StreamedResponse::send_keepalives() {
  const auto is_finished = [this] { return outcome_.has_value(); };
  while (!co_await finished_.wait_until(is_finished, last_sent_ + options_.interval)) {
    if (Clock::now() < last_sent_ + options_.interval) continue;
    if (exchange_.streaming() || options_.keepalive_may_come_first)
      co_await send(options_.keepalive);
    last_sent_ = Clock::now();
  }
}

Task<Result<json::value>> StreamedResponse::keep_alive_during(Task<Result<json::value>> work) {
  std::vector<Task<>> tasks;
  tasks.push_back(finish_work(std::move(work)));
  tasks.push_back(send_keepalives());
  co_await all_of(std::move(tasks));
  co_return std::exchange(outcome_, std::nullopt).value_or(Error{});
}

}  // namespace paddock::e2b
