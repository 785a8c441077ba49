#pragma once

#include "api/caller.h"
#include "api/web.h"
#include "base/workers.h"
#include "egress/web_client.h"
#include "features/web/readable.h"

namespace paddock {

struct FetchSettings {
  EgressPolicy egress;
  std::vector<EgressRule> confirm;
};

struct Fetched {
  std::string url;  // After redirects.
  Readable page;
  std::optional<Confirmation> confirmation;  // Instead of the page.
};

class WebFetch {
 public:
  WebFetch(WebClient& web, FetchSettings settings) : web_(web), settings_(std::move(settings)) {}

  Task<Result<Fetched>> fetch(Caller caller, Url url, std::stop_token stop);
  // Is told of each fetch that begins to wait for a person.
  std::function<void(const Confirmation&)> on_waiting;

  // The caller's own, and for an administrator the workspace's.
  std::vector<Confirmation> waiting(const Caller& caller);
  Result<Confirmation> answer(const Caller& caller, std::string_view id, bool allowed);

 private:
  // Empty if the URL may be fetched now.
  Result<std::optional<Confirmation>> gate(const Caller& caller, const Url& url);
  void forget_expired();

  WebClient& web_;
  FetchSettings settings_;
  std::vector<Confirmation> confirmations_;
  std::map<std::string, Semaphore> fetching_;  // By workspace.
  Workers readers_{2};
};

}  // namespace paddock
