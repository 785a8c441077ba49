#pragma once

// The console's consent page, on which a person lets an MCP client act for them.

#include "api/people.h"
#include "base/units.h"

namespace paddock::api {

struct OnAuthorization {
  std::string request;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields
        .required("request", &OnAuthorization::request,
                  "As /oauth/authorize gave it to the console.")
        .sensitive()
        .max_bytes(16 * kib);
  }
};

struct WorkspaceChoice {
  std::string name;
  std::string person;
  std::string most_scope;

  static void describe(Fields<WorkspaceChoice>& fields) {
    fields.required("name", &WorkspaceChoice::name);
    fields.required("person", &WorkspaceChoice::person);
    fields.required("most_scope", &WorkspaceChoice::most_scope);
  }
};

struct GetAuthorization : OnAuthorization {
  static constexpr OperationInfo info{
      .name = "authorization_get",
      .summary = "Describe what an OAuth client asks for, and what you can give it.",
      .route = "GET /v1/authorization",
      .scope = Scope::read_only,
      .watched = false};

  struct Reply {
    std::string client_name;
    std::string client_url;
    std::string redirect_uri;
    bool redirects_locally = false;
    std::string scope;
    std::vector<WorkspaceChoice> workspaces;
    std::string expires_at;

    static void describe(Fields<Reply>& fields) {
      fields.required("client_name", &Reply::client_name,
                      "What it calls itself. Nobody has checked that.");
      fields.optional("client_url", &Reply::client_url,
                      "Where its metadata document is, if it has one.");
      fields.required("redirect_uri", &Reply::redirect_uri,
                      "Where the browser goes with the answer.");
      fields.optional("redirects_locally", &Reply::redirects_locally,
                      "That is a program on the browser's machine.");
      fields.required("scope", &Reply::scope,
                      "The one to suggest: sandboxes, unless it asks for less.");
      fields.required("workspaces", &Reply::workspaces,
                      "Yours first, each with name, person and most_scope.");
      fields.required("expires_at", &Reply::expires_at, "When its access would end.");
    }
  };
};

struct AnswerAuthorization : OnAuthorization {
  static constexpr OperationInfo info{
      .name = "authorization_answer",
      .summary = "Let an OAuth client use MCP as you, or refuse that.",
      .route = "POST /v1/authorization",
      .effect = Effect::adds,
      .scope = Scope::read_only,
      .watched = false};
  bool allow = false;
  std::string workspace;
  std::string scope = "sandboxes";

  struct Reply {
    std::string client_name;
    std::string url;

    static void describe(Fields<Reply>& fields) {
      fields.required("client_name", &Reply::client_name, "What it calls itself.")
          .audited(AuditRole::subject);
      fields.required("url", &Reply::url, "Where the browser must go next.").sensitive();
    }
  };

  static void describe(Fields<AnswerAuthorization>& fields) {
    OnAuthorization::describe(fields);
    fields.required("allow", &AnswerAuthorization::allow, "Whether it may.").audited();
    fields.optional("workspace", &AnswerAuthorization::workspace, "Default: your own.")
        .audited()
        .max_bytes(63);
    one_of_scopes(
        fields.optional("scope", &AnswerAuthorization::scope, "Default sandboxes.").audited());
  }
};

using OAuthOperations = OperationList<GetAuthorization, AnswerAuthorization>;

}  // namespace paddock::api
