#pragma once

#include <deque>
#include <map>

#include "api/web.h"
#include "dispatch/call.h"
#include "egress/web_client.h"
#include "features/secrets/leases.h"
#include "store/store.h"

namespace paddock {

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

struct SearchAnswer {
  std::vector<SearchResult> results;
  Strings secrets;  // What the provider was sent, and may have echoed.
};

class WebSearch : public CallHooks {
 public:
  WebSearch(Store& store, Leases& leases, WebClient& web, SearchSettings settings)
      : store_(store), leases_(leases), web_(web), settings_(std::move(settings)) {}

  Task<Result<>> load();
  // Any call that does more than read continues its caller's turn.
  Result<> before_call(Call& call, const OperationInfo& operation,
                       std::string_view sandbox) override;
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
