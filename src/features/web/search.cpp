#include "features/web/search.h"

#include <fmt/format.h>

namespace paddock {
namespace {

constexpr std::int64_t week = Milliseconds(7 * 24h).count();
constexpr std::int64_t five_hours = Milliseconds(5h).count();
constexpr std::size_t max_results = 10;

std::vector<SearchResult> normalised(const json::array& found, std::string_view snippet_key) {
  std::vector<SearchResult> results;
  for (const auto& one : found) {
    const auto url = Url::parse(string_of(member(one, "url")).substr(0, 4000));
    if (!url || url->text().size() > 2000) continue;
    results.push_back({one_line(trim(string_of(member(one, "title"))), 200), url->text(),
                       one_line(trim(string_of(member(one, snippet_key))), 500)});
    if (results.size() == max_results) break;
  }
  return results;
}

}  // namespace

void SearchTally::note_call(std::int64_t now) {
  if (now - last_call >= turn_gap.count()) turn = now;
  last_call = now;
}

Result<> SearchTally::spend(const SearchSettings& ceilings, std::int64_t now) {
  note_call(now);
  std::erase_if(times, [&](std::int64_t at) { return at <= now - week; });
  const auto since = [&](std::int64_t start) {
    return std::ranges::count_if(times, [&](std::int64_t at) { return at >= start; });
  };
  const auto refuse = [](std::int64_t ceiling, std::string_view span, std::string remedy) {
    return Error{Code::exhausted,
                 fmt::format("the ceiling of {} searches {} is reached", ceiling, span),
                 std::move(remedy)};
  };
  const auto freed = [&](std::int64_t ceiling, std::int64_t span) {
    return ceiling == 0
               ? "Work without it."
               : "The next is free at " + format_time(times[times.size() - ceiling] + span) + ".";
  };
  if (std::ssize(times) >= ceilings.per_week)
    return refuse(ceilings.per_week, "per week", freed(ceilings.per_week, week));
  if (since(now - five_hours + 1) >= ceilings.per_5_hours)
    return refuse(ceilings.per_5_hours, "per 5 hours", freed(ceilings.per_5_hours, five_hours));
  if (since(turn) >= ceilings.per_turn)
    return refuse(ceilings.per_turn, "per turn",
                  "Work with what you have. A turn ends after two minutes without a call.");
  times.push_back(now);
  return {};
}

Task<Result<>> WebSearch::load() {
  const auto rows =
      co_await store_.query({"SELECT workspace, person, at, turn FROM searches ORDER BY at"});
  if (!rows) co_return rows.error();
  for (const auto& row : *rows) {
    SearchTally& tally = tallies_[{row[0], row[1]}];
    tally.last_call = tally.times.emplace_back(parse_integer(row[2]).value_or(0));
    tally.turn = parse_integer(row[3]).value_or(0);
  }
  co_return Result<>();
}

Task<Result<>> WebSearch::count(Caller caller) {
  SearchTally& tally = tallies_[{caller.workspace, caller.person}];
  const std::int64_t now = unix_ms();
  CO_RETURN_IF_ERROR(tally.spend(settings_, now));
  const Store::Statement insert{
      "INSERT INTO searches (workspace, person, at, turn) VALUES (?, ?, ?, ?)",
      {caller.workspace, caller.person, now, tally.turn}};
  const Store::Statement prune{"DELETE FROM searches WHERE at <= ?", {now - week}};
  co_return co_await store_.change({insert, prune});
}

Task<Result<SearchAnswer>> WebSearch::search(Caller caller, std::string query,
                                             std::stop_token stop) {
  if (!settings_.url)
    co_return Error{Code::denied, "web_search is not set up on this gateway",
                    "An administrator can add [web.search] to the settings."};
  const bool is_brave = settings_.provider == "brave";
  WebRequest request{.url = *settings_.url, .headers = {{{"Accept", "application/json"}}}};
  std::string& path = request.url.target;
  path = path.substr(0, path.find_last_not_of('/') + 1) +
         (is_brave ? "/res/v1/web/search" : "/search");
  request.url = request.url.with(
      {{"q", query},
       is_brave ? std::pair("text_decorations", "false") : std::pair("format", "json")});
  Strings secrets;
  if (is_brave) {
    const auto key = co_await leases_.for_gateway(
        caller, settings_.secret, {request.url.origin.authority.host, request.url.origin.port()});
    if (!key) co_return key.error();
    request.headers.lines.emplace_back("X-Subscription-Token", *key);
    secrets.push_back(*key);
  }
  CO_RETURN_IF_ERROR(co_await count(caller));

  const auto response = co_await web_.send(std::move(request), 4 * mib, std::move(stop));
  if (!response) co_return response.error().during("the search provider");
  const json::value answer = response->document();
  if (!answer.is_object()) {
    co_return Error{
        Code::unavailable,
        fmt::format("the search provider answered {}, with no results", response->head.status),
        is_brave ? "The attempt was counted. An administrator can check the key."
                 : "The attempt was counted. SearXNG must have json among its formats."};
  }
  const auto* found = member(is_brave ? member(answer, "web") : answer, "results").if_array();
  co_return SearchAnswer{
      normalised(found != nullptr ? *found : json::array(), is_brave ? "description" : "content"),
      std::move(secrets)};
}

Result<> WebSearch::before_call(Call& call, const OperationInfo& operation,
                                std::string_view /*sandbox*/) {
  if (operation.effect != Effect::reads)
    tallies_[{call.caller.workspace, call.caller.person}].note_call(unix_ms());
  return {};
}

}  // namespace paddock
