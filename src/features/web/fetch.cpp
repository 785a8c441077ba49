#include "features/web/fetch.h"

#include <fmt/format.h>

#include "base/ids.h"
#include "base/time_limit.h"

namespace paddock {
namespace {

constexpr int max_redirects = 10;
constexpr std::int64_t max_waiting = 100;

bool may_answer(const Caller& caller, const Confirmation& one) {
  return caller.reaches(one.workspace, one.person);
}

}  // namespace

void WebFetch::forget_expired() {
  std::erase_if(confirmations_, [](const Confirmation& one) { return one.expires < Clock::now(); });
}

Result<std::optional<Confirmation>> WebFetch::gate(const Caller& caller, const Url& url) {
  const std::string& host = url.origin.authority.host;
  const auto address = IpAddress::parse(host == gateway_machine_name ? "127.0.0.1" : host);
  const Destination to{address ? "" : normal_host_name(host).value_or(host),
                       address.value_or(IpAddress{}), url.origin.port()};
  if (std::ranges::none_of(settings_.confirm,
                           [&](const EgressRule& rule) { return matches(rule, to); }))
    return std::nullopt;

  forget_expired();
  std::int64_t count = 0;
  for (const Confirmation& one : confirmations_) {
    if (one.workspace != caller.workspace || one.person != caller.person) continue;
    ++count;
    if (one.url != url.text()) continue;
    if (one.allowed == false)
      return Error{Code::denied, "the user declined the fetch of " + one.url, "Go on without it."};
    return one.allowed ? std::nullopt : std::optional(one);
  }
  if (count >= max_waiting)
    return Error{Code::exhausted, "100 of your fetches have needed confirmation in ten minutes",
                 "Try again later."};
  const Confirmation waiting{new_id("cnf"), url.text(),       caller.person,
                             std::nullopt,  caller.workspace, after(10min)};
  if (on_waiting) on_waiting(waiting);
  return confirmations_.emplace_back(waiting);
}

std::vector<Confirmation> WebFetch::waiting(const Caller& caller) {
  forget_expired();
  std::vector<Confirmation> found;
  std::ranges::copy_if(confirmations_, std::back_inserter(found), [&](const Confirmation& one) {
    return !one.allowed && may_answer(caller, one);
  });
  return found;
}

Result<Confirmation> WebFetch::answer(const Caller& caller, std::string_view id, bool allowed) {
  forget_expired();
  const auto found = std::ranges::find(confirmations_, id, &Confirmation::id);
  if (found == confirmations_.end() || !may_answer(caller, *found)) {
    return Error{Code::not_found, "no fetch " + quote(id) + " is waiting",
                 "One waits for ten minutes. See `paddock fetch ls`."};
  }
  found->allowed = allowed;
  found->expires = after(10min);
  return *found;
}

Task<Result<Fetched>> WebFetch::fetch(Caller caller, Url url, std::stop_token stop) {
  const TimeLimit limit(30s, stop);
  const auto permit = co_await fetching_.try_emplace(caller.workspace, 8).first->second.acquire();
  if (limit.token().stop_requested())
    co_return Error{Code::exhausted, "the workspace has eight fetches under way", "Try again."};
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    const auto confirmation = gate(caller, url);
    if (!confirmation) co_return confirmation.error();
    if (*confirmation) co_return Fetched{url.text(), {}, *confirmation};

    const WebRequest request{.url = url,
                             .headers = {{{"Accept", "text/html, text/*;q=0.9, */*;q=0.5"},
                                          {"Accept-Encoding", "gzip"}}}};
    const auto response = co_await web_.send(request, max_page_bytes, limit.token());
    if (!response && limit.expired())
      co_return Error{Code::unavailable, url.text() + " did not arrive within 30 seconds",
                      "Try again later."};
    if (!response) co_return response.error();
    const http::Head& head = response->head;
    if (const auto location = head.headers.find("Location"); location && head.status / 100 == 3) {
      auto next = url.resolve(*location);
      if (!next) co_return next.error().during("a redirect");
      url = std::move(*next);
      continue;
    }
    if (head.status / 100 != 2)
      co_return Error{head.status == 404 ? Code::not_found : Code::unavailable,
                      fmt::format("{} answered {}", url.text(), head.status), "Check the URL."};
    const RawPage raw{url.text(), std::string(head.headers.find("Content-Type").value_or("")),
                      lowercase(head.headers.find("Content-Encoding").value_or(""))};
    auto page = co_await readers_.run([&] { return read_in_child(raw, response->body); });
    if (!page) co_return page.error();
    co_return Fetched{url.text(), std::move(*page)};
  }
  co_return Error{Code::unavailable, "the page redirects more than ten times", "Check the URL."};
}

}  // namespace paddock
