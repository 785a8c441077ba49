#pragma once

#include "api/operation.h"
#include "base/codecs.h"

namespace paddock::api {

inline constexpr auto webhook_events = std::to_array<std::string_view>(
    {"sandbox.created", "sandbox.ready", "sandbox.failed", "sandbox.slept", "sandbox.woke",
     "sandbox.stopped", "sandbox.expiring", "sandbox.deleted", "sandbox.limit_hit",
     "fetch.waiting"});

struct WebhookView {
  std::string name;
  std::string url;
  Strings events;
  std::string secret;

  static void describe(Fields<WebhookView>& fields) {
    fields.required("name", &WebhookView::name, "Unique in the workspace.");
    fields.required("url", &WebhookView::url, "Where events are posted.");
    fields.optional("events", &WebhookView::events, "Those that it gets, if not all.");
    fields.optional("secret", &WebhookView::secret, "What signs them, shown only when it is made.")
        .sensitive();
  }
};

struct OnWebhook {
  std::string name;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    fields.required("name", &OnWebhook::name, "Lowercase letters, digits and dashes.")
        .audited(AuditRole::subject)
        .max_bytes(63);
  }
};

struct PutWebhook : OnWebhook {
  static constexpr OperationInfo info{
      .name = "webhook_put",
      .summary = "Have the workspace's events posted to a URL, or change such a webhook.",
      .route = "PUT /v1/webhooks/{name}",
      .effect = Effect::replaces,
      .scope = Scope::admin};
  using Reply = WebhookView;
  std::string url;
  Strings events;
  bool new_secret = false;

  static void describe(Fields<PutWebhook>& fields) {
    OnWebhook::describe(fields);
    fields.required("url", &PutWebhook::url, "An http or https URL.").max_bytes(2000);
    fields
        .optional(
            "events", &PutWebhook::events,
            "Of sandbox.created, .ready, .failed, .slept, .woke, .stopped, .expiring, .deleted "
            "and .limit_hit, and fetch.waiting. Default: all.")
        .audited()
        .max_bytes(1000);
    fields.optional("new_secret", &PutWebhook::new_secret, "Replace its secret.");
  }
};

struct ListWebhooks {
  static constexpr OperationInfo info{.name = "webhook_list",
                                      .summary = "List the workspace's webhooks.",
                                      .route = "GET /v1/webhooks",
                                      .scope = Scope::admin};

  struct Reply {
    std::vector<WebhookView> webhooks;
    Strings events;

    static void describe(Fields<Reply>& fields) {
      fields.required("webhooks", &Reply::webhooks, "Each with name, url and maybe events.");
      fields.required("events", &Reply::events, "All that there are.");
    }
  };

  static void describe(Fields<ListWebhooks>& /*fields*/) {}
};

struct DeleteWebhook : OnWebhook {
  static constexpr OperationInfo info{.name = "webhook_delete",
                                      .summary = "Remove a webhook with its deliveries.",
                                      .route = "DELETE /v1/webhooks/{name}",
                                      .effect = Effect::replaces,
                                      .scope = Scope::admin};
  using Reply = WebhookView;
};

struct DeliveryView {
  std::string id;
  std::string status;
  std::int64_t attempts = 0;
  std::string result;
  std::string next_attempt_at;
  json::object event;

  static void describe(Fields<DeliveryView>& fields) {
    fields.required("id", &DeliveryView::id);
    fields.required("status", &DeliveryView::status).one_of({"pending", "delivered", "failed"});
    fields.required("attempts", &DeliveryView::attempts);
    fields.optional("result", &DeliveryView::result);
    fields.optional("next_attempt_at", &DeliveryView::next_attempt_at);
    fields.required("event", &DeliveryView::event);
  }
};

struct ListDeliveries : OnWebhook {
  static constexpr OperationInfo info{.name = "webhook_deliveries",
                                      .summary = "List a webhook's deliveries, the newest first.",
                                      .route = "GET /v1/webhooks/{name}/deliveries",
                                      .scope = Scope::admin};
  std::int64_t limit = 50;
  std::int64_t cursor = INT64_MAX;

  struct Reply {
    std::vector<DeliveryView> deliveries;
    std::string next_cursor;

    static void describe(Fields<Reply>& fields) {
      fields.required(
          "deliveries", &Reply::deliveries,
          "Each with id, status (pending, delivered or failed), attempts, the result of "
          "the last one, next_attempt_at and event.");
      fields.optional("next_cursor", &Reply::next_cursor,
                      "There may be more: pass this as cursor.");
    }
  };

  static void describe(Fields<ListDeliveries>& fields) {
    OnWebhook::describe(fields);
    fields.optional("limit", &ListDeliveries::limit, "The most to return. Default 50.")
        .range(1, 200);
    fields.optional("cursor", &ListDeliveries::cursor, "The next_cursor of the page before.");
  }
};

struct SendWebhook : OnWebhook {
  static constexpr OperationInfo info{
      .name = "webhook_send",
      .summary = "Try a delivery again now, or without one send an event of the type webhook.test.",
      .route = "POST /v1/webhooks/{name}/deliveries",
      .effect = Effect::adds,
      .scope = Scope::admin};
  using Reply = Empty;
  std::string delivery;

  static void describe(Fields<SendWebhook>& fields) {
    OnWebhook::describe(fields);
    fields.optional("delivery", &SendWebhook::delivery, "Its msg_ id.").audited().max_bytes(100);
  }
};

using WebhookOperations =
    OperationList<PutWebhook, ListWebhooks, DeleteWebhook, ListDeliveries, SendWebhook>;

}  // namespace paddock::api
