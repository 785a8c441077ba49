#pragma once

#include "accounts/keyring.h"
#include "api/webhooks.h"
#include "egress/web_client.h"
#include "sandboxes/lifecycle_hooks.h"
#include "store/collection.h"

namespace paddock {

struct Webhook {
  std::string name;
  std::string url;
  Strings events;  // Empty for all.
  std::string sealed_secret;

  static void describe(Fields<Webhook>& fields);
};

// Posts events to the URLs that administrators have set. Each delivery is stored before it is
// tried, and each webhook has a task of its own, so a slow receiver holds up no other.
class Webhooks : public LifecycleHooks {
 public:
  Webhooks(Store& store, const Keyring& keyring, WebClient& web)
      : store_(store), keyring_(keyring), web_(web), records_(store, "webhook") {}

  // Before any sandbox is recovered. Goes on with the deliveries that are pending.
  Task<Result<>> load();
  // Returns when every event so far is in the database.
  Task<> settle();

  void on_event(const SandboxRecord& record, const SandboxEvent& event) override;
  // To every webhook of the workspace that wants it.
  void publish(const std::string& workspace, std::string_view type, json::object data);

  [[nodiscard]] const Collection<Webhook>& records() const { return records_; }
  // The view has the secret if that is new.
  Task<Result<api::WebhookView>> put(std::string workspace, api::PutWebhook wanted);
  Task<Result<Webhook>> remove(std::string workspace, std::string name);
  Task<Result<api::ListDeliveries::Reply>> deliveries(std::string workspace,
                                                      api::ListDeliveries which);
  Task<Result<>> send(std::string workspace, api::SendWebhook which);

 private:
  using Key = Collection<Webhook>::Key;

  struct Sender {
    AsyncCondition changed;
    bool has_news = false;
    bool removed = false;
  };

  void start_sender(const Key& key);
  void wake_sender(const Key& key);
  void enqueue(const Key& key, std::string body);
  Task<> store_queued();
  Task<> keep_sending(Key key, std::shared_ptr<Sender> sender);
  Task<Result<>> attempt(Key key, Store::Row delivery);
  Task<Result<int>> post(Key key, std::string id, std::string body);

  Store& store_;
  const Keyring& keyring_;
  WebClient& web_;
  Collection<Webhook> records_;
  std::map<Key, std::shared_ptr<Sender>> senders_;
  std::vector<std::pair<Key, std::string>> queued_;
  Semaphore editing_;
};

}  // namespace paddock
