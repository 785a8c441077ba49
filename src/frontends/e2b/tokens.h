#pragma once

// E2B's ids and tokens. None is stored: each follows from the gateway's key and a sandbox's id.

#include "frontends/e2b/session.h"

namespace paddock::e2b {

// A sandbox's id for E2B is all that its public ports ask for. So it is its sbx_ id, which many may
// know, with a part that only the gateway can make.
std::string secret_id(const Signer& signer, const SandboxRecord& record);
// A read-only key gets the id without that part.
std::string id_for(const Session& session, const SandboxRecord& record);
// Null unless the id is whole.
SandboxPtr sandbox_with_secret_id(const Services& services, std::string_view id);
// For a caller with a key, who may also use a name or an sbx_ id.
Result<SandboxPtr> find_sandbox(const Session& session, const std::string& reference);

// It stands for the caller in that one sandbox, and is worth no more than their key.
Task<Result<std::string>> issue_access_token(const Session& session, SandboxPtr sandbox);
Result<Caller> holder_of_token(const Services& services, const SandboxRecord& record,
                               std::string_view token);
// The latest tokens that were issued for it, for the requests that do not bring theirs.
Strings issued_tokens(const Services& services, const SandboxRecord& record);

std::string traffic_token(const Signer& signer, const SandboxRecord& record);

struct SignedPath {
  std::string path;
  std::string operation;  // read or write.
  std::string user;
  std::string expiry;  // Empty for none.
};

std::string signature_of(const SignedPath& signed_path, std::string_view token);

}  // namespace paddock::e2b
