#include "features/webhooks/webhook_handlers.h"

namespace paddock {
namespace {

api::WebhookView webhook_view(const Webhook& webhook) {
  return {webhook.name, webhook.url, webhook.events};
}

class WebhookHandlers {
 public:
  explicit WebhookHandlers(Webhooks& webhooks) : webhooks_(webhooks) {}

  Task<Result<api::WebhookView>> run(Call& call, api::PutWebhook args) const {
    return webhooks_.put(call.caller.workspace, std::move(args));
  }

  Task<Result<api::ListWebhooks::Reply>> run(Call& call, api::ListWebhooks /*args*/) const {
    api::ListWebhooks::Reply reply{
        .events = {api::webhook_events.begin(), api::webhook_events.end()}};
    for (const Webhook& webhook : webhooks_.records().list(call.caller.workspace))
      reply.webhooks.push_back(webhook_view(webhook));
    co_return reply;
  }

  Task<Result<api::WebhookView>> run(Call& call, api::DeleteWebhook args) const {
    const auto removed = co_await webhooks_.remove(call.caller.workspace, args.name);
    if (!removed) co_return removed.error();
    co_return webhook_view(*removed);
  }

  Task<Result<api::ListDeliveries::Reply>> run(Call& call, api::ListDeliveries args) const {
    return webhooks_.deliveries(call.caller.workspace, std::move(args));
  }

  Task<Result<Empty>> run(Call& call, api::SendWebhook args) const {
    CO_RETURN_IF_ERROR(co_await webhooks_.send(call.caller.workspace, std::move(args)));
    co_return Empty{};
  }

 private:
  Webhooks& webhooks_;
};

}  // namespace

void register_webhook_handlers(Dispatcher& dispatcher, Webhooks& webhooks) {
  dispatcher.add(api::WebhookOperations{}, WebhookHandlers(webhooks));
}

}  // namespace paddock
