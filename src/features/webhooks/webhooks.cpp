#include "features/webhooks/webhooks.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/time_limit.h"
#include "features/webhooks/signature.h"
#include "sandboxes/profile.h"

namespace paddock {
namespace {

constexpr std::size_t max_webhooks = 20;         // In a workspace.
constexpr std::int64_t max_deliveries = 10'000;  // Of a webhook. The oldest go first.
constexpr auto attempt_limit = 15s;
constexpr auto retry_pauses = std::to_array<Milliseconds>({5s, 30s, 5min, 30min, 2h, 5h, 10h, 24h});

std::string secret_label(const std::string& workspace, const std::string& name) {
  return to_text(json::array{"webhook", workspace, name});
}

std::string event_body(const std::string& workspace, std::string_view type, json::object data) {
  data["workspace"] = workspace;
  return to_text(json::object{
      {"type", type}, {"timestamp", format_exact_time(unix_ms())}, {"data", std::move(data)}});
}

// What can be told without a look-up. Each delivery is judged again.
Result<> check_receiver(const EgressPolicy& policy, const Origin& origin) {
  const std::string& host = origin.authority.host;
  const auto address = IpAddress::parse(host == "localhost" ? "127.0.0.1" : host);
  const auto judged = address ? policy.judge({"", *address, origin.port()}, {})
                              : policy.judge_name(host, origin.port());
  if (judged) return {};
  return Error{Code::denied, judged.error().cause,
               "The gateway's settings can allow it under [webhooks], in egress."};
}

}  // namespace

void Webhook::describe(Fields<Webhook>& fields) {
  fields.required("name", &Webhook::name);
  fields.required("url", &Webhook::url);
  fields.optional("events", &Webhook::events);
  fields.required("sealed_secret", &Webhook::sealed_secret);
}

Task<Result<>> Webhooks::load() {
  CO_RETURN_IF_ERROR(co_await records_.load());
  for (const auto& entry : records_.all()) start_sender(entry.first);
  co_return Result<>();
}

void Webhooks::start_sender(const Key& key) {
  if (!senders_.contains(key)) spawn(keep_sending(key, senders_[key] = std::make_shared<Sender>()));
}

void Webhooks::wake_sender(const Key& key) {
  if (const auto found = senders_.find(key); found != senders_.end()) {
    found->second->has_news = true;
    found->second->changed.notify();
  }
}

void Webhooks::on_event(const SandboxRecord& record, const SandboxEvent& event) {
  const std::string type = "sandbox." + std::string(name_of(event.type));
  if (senders_.empty() || std::ranges::count(api::webhook_events, type) == 0) return;
  json::object sandbox{
      {"id", record.id},       {"name", record.name},       {"status", name_of(record.status)},
      {"owner", record.owner}, {"profile", record.profile}, {"labels", encode(record.labels)}};
  if (!record.parent.empty()) sandbox["parent"] = record.parent;
  if (record.expires_unix_ms) sandbox["expires_at"] = format_time(*record.expires_unix_ms);
  json::object data{{"sandbox", std::move(sandbox)}};
  if (!event.detail.empty()) data["detail"] = one_line(event.detail, 1000);
  publish(record.workspace, type, std::move(data));
}

void Webhooks::publish(const std::string& workspace, std::string_view type, json::object data) {
  const std::string body = event_body(workspace, type, std::move(data));
  for (const Webhook& webhook : records_.list(workspace)) {
    if (webhook.events.empty() || std::ranges::count(webhook.events, type) > 0)
      enqueue({workspace, webhook.name}, body);
  }
}

void Webhooks::enqueue(const Key& key, std::string body) {
  queued_.emplace_back(key, std::move(body));
  if (queued_.size() == 1) spawn(store_queued());
}

// Events that come together, as those of many forks do, share one transaction.
Task<> Webhooks::store_queued() {
  co_await sleep_for(0s);
  const auto permit = co_await editing_.acquire();
  std::vector<Store::Statement> statements;
  std::set<Key> touched;
  for (auto& [key, body] : std::exchange(queued_, {})) {
    if (!senders_.contains(key)) continue;
    touched.insert(key);
    statements.push_back(
        {"INSERT INTO deliveries (id, workspace, webhook, due, body) VALUES (?, ?, ?, ?, ?)",
         {new_id("msg"), key.first, key.second, unix_ms(), std::move(body)}});
  }
  for (const Key& key : touched) {
    statements.push_back(
        {"DELETE FROM deliveries WHERE workspace = ?1 AND webhook = ?2 AND number <= (SELECT "
         "number FROM "
         "deliveries WHERE workspace = ?1 AND webhook = ?2 ORDER BY number DESC LIMIT 1 OFFSET ?3)",
         {key.first, key.second, max_deliveries}});
  }
  if (statements.empty()) co_return;
  if (auto stored = co_await store_.append(std::move(statements)); !stored)
    log("some events for webhooks were lost: {}", stored.error().cause);
  for (const Key& key : touched) wake_sender(key);
}

Task<> Webhooks::settle() { return store_queued(); }

// Gives the receiver's status.
Task<Result<int>> Webhooks::post(Key key, std::string id, std::string body) {
  const auto webhook = records_.get(key.first, key.second);
  if (!webhook) co_return webhook.error();
  const auto secret = keyring_.unseal(secret_label(key.first, key.second), webhook->sealed_secret);
  const auto url = Url::parse(webhook->url);
  if (!secret || !url) co_return secret ? url.error() : secret.error();

  const TimeLimit limit(attempt_limit);
  const auto connection = co_await web_.connect(url->origin, limit.token());
  if (!connection) co_return connection.error();
  const std::stop_callback on_limit(limit.token(), [&] { (*connection)->abort(); });
  http::Headers headers = signed_webhook_headers(*secret, id, unix_ms() / 1000, body);
  const auto head = co_await (*connection)
                        ->send(on_the_wire({*url, "POST", std::move(headers), std::move(body)}));
  (*connection)->abort();
  if (head) co_return head->status;
  co_return limit.expired() ? Error{Code::unavailable, "it did not answer within 15 seconds", {}}
                            : head.error();
}

// `delivery` has its id, the number of its attempts and its body.
Task<Result<>> Webhooks::attempt(Key key, Store::Row delivery) {
  const auto status = co_await post(std::move(key), delivery[0], delivery[2]);
  const bool delivered = status && *status / 100 == 2;
  const auto earlier = static_cast<std::size_t>(parse_integer(delivery[1]).value_or(0));
  const bool is_last = delivered || earlier >= retry_pauses.size() || status == 410;
  const Store::Statement update{
      "UPDATE deliveries SET attempts = attempts + 1, delivered = ?, result = ?, due = nullif(?, "
      "0) WHERE id = ?",
      {delivered ? 1 : 0,
       status ? fmt::format("HTTP {}", *status) : one_line(status.error().cause, 300),
       is_last ? 0 : unix_ms() + retry_pauses.at(earlier).count(), delivery[0]}};
  co_return co_await store_.change({update});
}

Task<> Webhooks::keep_sending(Key key, std::shared_ptr<Sender> sender) {
  const Store::Statement next{
      "SELECT id, attempts, body, due FROM deliveries WHERE workspace = ? AND webhook = ? AND due "
      "IS NOT NULL "
      "ORDER BY due, number LIMIT 1",
      {key.first, key.second}};
  while (!sender->removed) {
    sender->has_news = false;
    const auto rows = co_await store_.query(next);
    const Milliseconds wait =
        !rows || rows->empty()
            ? 1h
            : Milliseconds(parse_integer(rows->front()[3]).value_or(0) - unix_ms());
    if (wait > 0s) {
      co_await sender->changed.wait_until([&] { return sender->has_news; }, after(wait));
    } else if (!co_await attempt(key, rows->front())) {
      co_await sleep_for(30s);  // It could not be noted, and so would be sent again at once.
    }
  }
}

Task<Result<api::WebhookView>> Webhooks::put(std::string workspace, api::PutWebhook wanted) {
  CO_RETURN_IF_ERROR(check_name(wanted.name));
  const auto url = Url::parse(wanted.url);
  if (!url) co_return url.error();
  CO_RETURN_IF_ERROR(check_receiver(web_.policy(), url->origin));
  const Names known(api::webhook_events.begin(), api::webhook_events.end());
  for (const auto& event : wanted.events) {
    if (std::ranges::count(known, event) == 0)
      co_return Error{Code::invalid_argument, "there is no event " + quote(event),
                      suggest(event, known)};
  }
  const auto permit = co_await editing_.acquire();
  const Webhook* old = records_.find(workspace, wanted.name);
  api::WebhookView view{wanted.name, url->text(), wanted.events,
                        old == nullptr || wanted.new_secret ? new_webhook_secret() : ""};
  const Webhook webhook{view.name, view.url, view.events,
                        old != nullptr && view.secret.empty()
                            ? old->sealed_secret
                            : keyring_.seal(secret_label(workspace, view.name), view.secret)};
  CO_RETURN_IF_ERROR(co_await records_.put(workspace, view.name, webhook, max_webhooks));
  start_sender({workspace, view.name});
  co_return view;
}

Task<Result<Webhook>> Webhooks::remove(std::string workspace, std::string name) {
  const auto permit = co_await editing_.acquire();
  const Store::Statement forget{"DELETE FROM deliveries WHERE workspace = ? AND webhook = ?",
                                {workspace, name}};
  CO_RETURN_IF_ERROR(co_await store_.change({forget}));
  auto removed = co_await records_.remove(workspace, name);
  if (!removed) co_return removed;
  wake_sender({workspace, name});
  senders_.extract({workspace, name}).mapped()->removed = true;
  co_return removed;
}

Task<Result<api::ListDeliveries::Reply>> Webhooks::deliveries(std::string workspace,
                                                              api::ListDeliveries which) {
  CO_RETURN_IF_ERROR(records_.get(workspace, which.name));
  const auto rows =
      co_await store_.search({"SELECT number, id, iif(due IS NOT NULL, 'pending', iif(delivered, "
                              "'delivered', 'failed')), attempts, result, "
                              "due, body FROM deliveries WHERE workspace = ? AND webhook = ? AND "
                              "number < ? ORDER BY number DESC LIMIT ?",
                              {workspace, which.name, which.cursor, which.limit}});
  if (!rows) co_return rows.error();
  api::ListDeliveries::Reply reply;
  for (const auto& row : *rows) {
    const auto due = parse_integer(row[5]);
    reply.deliveries.push_back({row[1], row[2], parse_integer(row[3]).value_or(0), row[4],
                                due ? format_time(*due) : "",
                                decode_text<json::object>(row[6]).value_or(json::object())});
  }
  if (std::ssize(*rows) == which.limit) reply.next_cursor = rows->back()[0];
  co_return reply;
}

Task<Result<>> Webhooks::send(std::string workspace, api::SendWebhook which) {
  CO_RETURN_IF_ERROR(records_.get(workspace, which.name));
  if (which.delivery.empty()) {
    enqueue({workspace, which.name}, event_body(workspace, "webhook.test", {}));
    co_await settle();
    co_return Result<>();
  }
  const auto rows = co_await store_.query(
      {"UPDATE deliveries SET due = ? WHERE workspace = ? AND webhook = ? AND id = ? RETURNING 1",
       {unix_ms(), workspace, which.name, which.delivery}});
  if (!rows) co_return rows.error();
  if (rows->empty())
    co_return Error{Code::not_found, "there is no delivery " + quote(which.delivery),
                    "List the webhook's deliveries."};
  wake_sender({workspace, which.name});
  co_return Result<>();
}

}  // namespace paddock
