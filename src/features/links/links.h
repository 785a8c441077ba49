#pragma once

#include "accounts/accounts.h"
#include "accounts/signer.h"
#include "features/links/artifacts.h"
#include "net/http_server.h"

namespace paddock {

inline constexpr auto link_segment = "links";

// URLs for one file, which need no key.
class Links {
 public:
  Links(Sandboxes& sandboxes, const Accounts& accounts, Artifacts& artifacts, const Signer& signer)
      : sandboxes_(sandboxes), accounts_(accounts), artifacts_(artifacts), signer_(signer) {}

  struct Made {
    std::string target;  // The URL's path.
    std::string artifact;
  };

  // `path` is absolute. Without `keep`, the link shows the file as it is when it is opened, and so
  // works only while its maker may use the sandbox.
  Task<Result<Made>> make(const SandboxHandle& handle, std::string maker, std::string path,
                          std::int64_t expires_unix_ms, bool keep, std::stop_token stop);
  // All that were made for the sandbox so far, kept ones too.
  Task<Result<>> revoke(SandboxPtr sandbox);

  Task<> serve(http::Exchange& exchange, std::string token);

 private:
  Task<Result<>> send_live(http::Exchange& exchange, json::value claims);
  Task<Result<>> send_kept(http::Exchange& exchange, std::string id);

  [[nodiscard]] bool has_lost_access(const SandboxRecord& record, std::string_view maker) const;

  Sandboxes& sandboxes_;
  const Accounts& accounts_;
  Artifacts& artifacts_;
  const Signer& signer_;
};

}  // namespace paddock
