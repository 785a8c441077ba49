#include "features/images/builders.h"

#include "builtin_images/recipes.h"
#include "sandboxes/creation.h"

namespace paddock {
namespace {

constexpr std::int64_t cache_seconds = 7 * 86'400;

}  // namespace

std::vector<SandboxPtr> Builders::builders_of(const std::string& workspace) const {
  auto builders = sandboxes_.registry.all();
  std::erase_if(builders, [&](const SandboxPtr& one) {
    return !one->record().builds_images || one->record().workspace != workspace;
  });
  return builders;
}

std::vector<StoredItem> Builders::stored_in(const std::string& workspace) const {
  std::vector<StoredItem> items;
  for (const auto& builder : builders_of(workspace)) {
    const SandboxRecord& record = builder->record();
    if (record.status == Status::stopped)
      items.push_back({stored_kind::build_cache, record.profile, record.owner, record.disk_bytes});
  }
  return items;
}

Task<Result<SandboxPtr>> Builders::find_or_create(Caller caller, std::string profile) {
  const auto permit = co_await creating_.acquire();
  const auto known = sandboxes_.profiles.find(profile);
  for (const auto& builder : builders_of(caller.workspace)) {
    const SandboxRecord& record = builder->record();
    if (record.owner != caller.person || record.profile != profile) continue;
    const bool is_current = known != sandboxes_.profiles.end() && known->second.shell &&
                            known->second.limits == record.limits;
    if (record.status != Status::failed && is_current) co_return builder;
    if (builder->open_handles == 0) std::ignore = co_await sandboxes_.lifecycle.remove(builder);
  }
  NewSandbox wanted;
  wanted.name = "build-" + random_text(8);
  wanted.profile = profile;
  wanted.image = docker_image;
  wanted.host = local_host;
  wanted.ttl_seconds = cache_seconds;
  wanted.without_setup = wanted.internal = wanted.builds_images = true;
  co_return co_await create_sandbox(sandboxes_, std::move(caller), std::move(wanted));
}

Task<Result<SandboxHandle>> Builders::acquire(Caller caller, std::string profile,
                                              std::stop_token stop) {
  const auto builder =
      co_await find_or_create(std::move(caller), profile.empty() ? default_profile : profile);
  if (!builder) co_return builder.error();
  co_await wait_for_start(*builder, never, stop);
  CO_RETURN_IF_ERROR(co_await sandboxes_.amend(*builder, [](SandboxRecord& record) {
    record.expires_unix_ms = unix_ms() + (1000 * cache_seconds);
    return Result<>();
  }));
  co_return co_await sandboxes_.acquire_running(*builder, std::move(stop), IfStopped::start);
}

Task<> Builders::release(SandboxHandle builder) {
  const auto lock = co_await SandboxLock::acquire_eventually(builder.sandbox());
  if (builder.sandbox()->open_handles > 1) co_return;
  // This stops its engine in good order.
  std::ignore = co_await builder.ask(wire::Quiesce{.saves_memory = true});
  std::ignore = co_await sandboxes_.lifecycle.hibernate(lock, Status::stopped, Keep::files);
}

Task<Result<std::int64_t>> Builders::prune(Caller caller) {
  std::int64_t bytes = 0;
  for (const auto& builder : builders_of(caller.workspace)) {
    if (!caller.reaches(caller.workspace, builder->record().owner) || builder->open_handles > 0)
      continue;
    bytes += builder->record().disk_bytes;
    CO_RETURN_IF_ERROR(co_await sandboxes_.lifecycle.remove(builder));
  }
  co_return bytes;
}

}  // namespace paddock
