#pragma once

#include <deque>
#include <map>

#include "egress/web_client.h"
#include "secrets/leases.h"
#include "store/store.h"

namespace paddock {

// MCP has no turns, so one ends after this long without a call.
inline constexpr Milliseconds turn_gap = 2min;

struct SearchSettings {
  std::string provider;  // Empty while the search is off.
  std::optional<Url> url;
  std::string secret;
  // For each person.
  std::int64_t per_turn = 10;
  std::int64_t per_5_hours = 100;
  std::int64_t per_week = 1000;
};

// What one person has searched. Pure: time is passed in, as milliseconds since 1970.
struct SearchTally {
  std::deque<std::int64_t> times;
  std::int64_t turn = 0;  // When it began.
  std::int64_t last_call = 0;

  void note_call(std::int64_t now);
  // Counts a search, unless a ceiling is reached.
  Result<> spend(const SearchSettings& ceilings, std::int64_t now);
};

struct SearchResult {
  std::string title;
  std::string url;
  std::string snippet;

  static void describe(Fields<SearchResult>& fields);
};

struct SearchAnswer {
  std::vector<SearchResult> results;
  Strings secrets;  // What the provider was sent, and may have echoed.
};

class WebSearch {
 public:
  WebSearch(Store& store, Leases& leases, WebClient& web, SearchSettings settings)
      : store_(store), leases_(leases), web_(web), settings_(std::move(settings)) {}

  Task<Result<>> load();
  void continue_turn(const Caller& caller) {
    tallies_[{caller.workspace, caller.person}].note_call(unix_ms());
  }
  Task<Result<SearchAnswer>> search(Caller caller, std::string query, std::stop_token stop);

 private:
  Task<Result<>> count(Caller caller);

  Store& store_;
  Leases& leases_;
  WebClient& web_;
  SearchSettings settings_;
  std::map<std::pair<std::string, std::string>, SearchTally> tallies_;
};

}  // namespace paddock
