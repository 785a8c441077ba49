#include "api/catalog.h"

#include <fmt/core.h>

#include "api/activity.h"
#include "api/audit.h"
#include "api/browser.h"
#include "api/checkouts.h"
#include "api/checkpoints.h"
#include "api/connection_tools.h"
#include "api/connections.h"
#include "api/contexts.h"
#include "api/desktop.h"
#include "api/diff.h"
#include "api/environments.h"
#include "api/exec.h"
#include "api/file_details.h"
#include "api/file_reading.h"
#include "api/file_search.h"
#include "api/files.h"
#include "api/forks.h"
#include "api/hibernation.h"
#include "api/history.h"
#include "api/hosts.h"
#include "api/identity.h"
#include "api/images.h"
#include "api/inspection.h"
#include "api/jobs.h"
#include "api/links.h"
#include "api/oauth.h"
#include "api/people.h"
#include "api/python.h"
#include "api/sandboxes.h"
#include "api/secrets.h"
#include "api/shares.h"
#include "api/skills.h"
#include "api/ssh.h"
#include "api/timeline.h"
#include "api/transfer_urls.h"
#include "api/transfers.h"
#include "api/usage.h"
#include "api/volumes.h"
#include "api/web.h"
#include "api/webhooks.h"
#include "api/workspaces.h"

namespace paddock {
namespace {

template <class Request>
Result<json::value> normalize(const json::value& arguments) {
  const auto request = decode<Request>(arguments, {.refuse_unknown = true});
  if (!request) return request.error();
  return encode(*request);
}

template <class... Requests>
void declare(std::vector<Operation>& all, OperationList<Requests...> /*list*/) {
  (all.push_back({Requests::info, fields_of<Requests>(), fields_of<typename Requests::Reply>(),
                  &normalize<Requests>}),
   ...);
}

std::vector<Operation> declare_all() {
  std::vector<Operation> all;
  declare(all, api::SandboxOperations{});
  declare(all, api::ExecOperations{});
  declare(all, api::JobOperations{});
  declare(all, api::PythonOperations{});
  declare(all, api::ContextOperations{});
  declare(all, api::BrowserOperations{});
  declare(all, api::DesktopOperations{});
  declare(all, api::FileReadingOperations{});
  declare(all, api::FileOperations{});
  declare(all, api::FileSearchOperations{});
  declare(all, api::FileDetailOperations{});
  declare(all, api::TransferUrlOperations{});
  declare(all, api::TransferOperations{});
  declare(all, api::CheckoutOperations{});
  declare(all, api::PatchOperations{});
  declare(all, api::ForkOperations{});
  declare(all, api::HibernationOperations{});
  declare(all, api::CheckpointOperations{});
  declare(all, api::DiffOperations{});
  declare(all, api::ShareOperations{});
  declare(all, api::LinkOperations{});
  declare(all, api::SshOperations{});
  declare(all, api::IdentityOperations{});
  declare(all, api::InspectionOperations{});
  declare(all, api::SecretOperations{});
  declare(all, api::WebOperations{});
  declare(all, api::ConnectionToolOperations{});
  declare(all, api::ConnectionOperations{});
  declare(all, api::WorkspaceOperations{});
  declare(all, api::PeopleOperations{});
  declare(all, api::OAuthOperations{});
  declare(all, api::EnvironmentOperations{});
  declare(all, api::UsageOperations{});
  declare(all, api::AuditOperations{});
  declare(all, api::HistoryOperations{});
  declare(all, api::SkillOperations{});
  declare(all, api::ImageOperations{});
  declare(all, api::VolumeOperations{});
  declare(all, api::HostOperations{});
  declare(all, api::ActivityOperations{});
  declare(all, api::TimelineOperations{});
  declare(all, api::WebhookOperations{});
  return all;
}

}  // namespace

std::span<const Operation> catalog() {
  static const std::vector<Operation> all = declare_all();
  return all;
}

const Operation& operation_named(std::string_view name) {
  for (const auto& operation : catalog()) {
    if (operation.info.name == name) return operation;
  }
  throw std::logic_error(fmt::format("there is no operation {}", name));
}

}  // namespace paddock
