#pragma once

#include "accounts/caller.h"
#include "egress/web_client.h"
#include "web/readable.h"

namespace paddock {

struct FetchSettings {
  EgressPolicy egress;
  std::vector<EgressRule> confirm;
};

// One URL that waits for a person's word, or has had it. It lasts ten minutes.
struct Confirmation {
  std::string id;
  std::string url;
  std::string person;
  std::optional<bool> allowed;
  std::string workspace;
  Deadline expires;

  template <class View = Confirmation>
  static void describe(Fields<View>& fields) {
    fields.required("id", &Confirmation::id, "Its cnf_ id.");
    fields.required("url", &Confirmation::url, "The page.");
    fields.required("person", &Confirmation::person, "Whose agent wants it.");
    fields.optional("allowed", &Confirmation::allowed, "Absent while it waits.");
  }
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
