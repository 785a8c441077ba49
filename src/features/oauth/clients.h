#pragma once

#include <deque>

#include "accounts/accounts.h"
#include "egress/web_client.h"

namespace paddock {

// All are public clients: none has a secret, and each must use PKCE.
struct OAuthClient {
  std::string id;
  std::string name;
  Strings redirect_uris;
  std::int64_t created_unix_ms = 0;

  [[nodiscard]] bool has_document() const { return id.starts_with("https://"); }

  static void describe(Fields<OAuthClient>& fields);
};

// The clients that have registered, and those whose id is the URL of a document. Anyone may cause
// this work, so `from`, their address, limits its rate.
class OAuthClients {
 public:
  // `web` has the rules of web_fetch.
  OAuthClients(Store& store, const Accounts& accounts, WebClient& web)
      : accounts_(accounts), web_(web), registered_(store, "oauth client") {}

  Task<Result<>> load() { return registered_.load(); }

  Task<Result<OAuthClient>> add(json::value metadata, std::string from);
  Task<Result<OAuthClient>> find(std::string id, std::string from);

  [[nodiscard]] bool can_fetch_documents() const { return web_.policy().public_by_default; }

 private:
  using Recent = std::deque<std::pair<Deadline, std::string>>;

  static Result<> take_turn(Recent& recent, const std::string& from);
  Task<Result<>> make_room();
  Task<Result<OAuthClient>> fetch(std::string id);

  const Accounts& accounts_;
  WebClient& web_;
  Collection<OAuthClient> registered_;
  std::map<std::string, OAuthClient> fetched_;
  Recent registrations_;
  Recent fetches_;
  Semaphore adding_;
};

}  // namespace paddock
