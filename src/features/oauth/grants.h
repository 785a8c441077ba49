#pragma once

#include "accounts/audit.h"
#include "accounts/signer.h"
#include "api/oauth.h"
#include "features/auth/sign_in.h"

namespace paddock {

// What a client has asked for, once that is checked. It travels through the browser, signed.
struct AuthorizationRequest {
  std::string issuer;
  std::string client_id;
  std::string client_name;
  std::string redirect_uri;
  std::string state;
  std::string challenge;
  std::string scope;  // To suggest.

  // The redirect URI with an answer.
  [[nodiscard]] std::string answered(Form parameters) const;

  static void describe(Fields<AuthorizationRequest>& fields);
};

// From a person's consent to the tokens of a client. A grant is a `Key`, so it is listed, revoked
// and ended with its person as any other is. Its tokens are signed, and are not stored.
class Grants {
 public:
  Grants(Accounts& accounts, Audit& audit, const Signer& signer, SignIn& sign_in)
      : accounts_(accounts), audit_(audit), signer_(signer), sign_in_(sign_in) {}

  [[nodiscard]] std::string sign_request(const AuthorizationRequest& request) const;
  [[nodiscard]] Result<api::GetAuthorization::Reply> describe(const Caller& caller,
                                                              std::string_view request) const;
  Task<Result<api::AnswerAuthorization::Reply>> answer(Caller caller,
                                                       api::AnswerAuthorization answer);

  // These take the form that was posted to the token endpoint, and give its answer.
  Task<Result<json::object>> redeem(std::string issuer, Target form);
  Task<Result<json::object>> refresh(std::string issuer, Target form);
  // With either of its tokens. Any other text changes nothing.
  Task<Result<>> revoke(std::string token);

  static bool is_access_token(std::string_view token);
  [[nodiscard]] Result<Caller> identify(const std::string& issuer,
                                        std::string_view access_token) const;

 private:
  struct Consent {
    AuthorizationRequest request;
    Caller given_by;
    std::string workspace;
    Key key;  // It has an id once the code has been redeemed.
    Deadline expires;
    bool used = false;
  };

  struct Refresh {
    std::int64_t number = 0;
    std::optional<Result<json::object>> outcome;
    AsyncCondition done;
  };

  [[nodiscard]] Result<AuthorizationRequest> verify_request(std::string_view request) const;
  [[nodiscard]] std::vector<api::WorkspaceChoice> choices_of(const Caller& caller) const;
  [[nodiscard]] Key limited_by(const Caller& caller) const;
  Task<Result<>> admit(Caller caller, api::WorkspaceChoice choice);
  Task<Result<json::object>> rotate(std::string issuer, std::string workspace, std::string id,
                                    std::int64_t number);
  [[nodiscard]] json::object tokens_for(const std::string& issuer, const std::string& workspace,
                                        const Key& key) const;
  [[nodiscard]] json::value claims_in(std::string_view prefix, std::string_view token) const;
  Task<> revoke_stolen(std::string workspace, std::string id, std::string what);

  Accounts& accounts_;
  Audit& audit_;
  const Signer& signer_;
  SignIn& sign_in_;
  std::map<std::string, std::shared_ptr<Consent>> consents_;    // By the digest of their codes.
  std::map<std::string, std::shared_ptr<Refresh>> refreshing_;  // By key.
};

}  // namespace paddock
