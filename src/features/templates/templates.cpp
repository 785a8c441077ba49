#include "features/templates/templates.h"

#include <algorithm>

#include "base/log.h"
#include "base/undo.h"
#include "builtin_images/recipes.h"
#include "features/browser/browser.h"
#include "features/images/image_making.h"
#include "features/python/python.h"
#include "sandboxes/creation.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

// For sandboxes that differ in size, environment or services.
constexpr std::size_t max_in_a_group = 4;
constexpr auto pause_after_failure = 10min;

}  // namespace

Task<> Templates::make_template(SandboxRecord like) {
  const auto wanted = template_for(sandboxes_, like);
  if (!wanted) co_return;
  const Key key{like.workspace, wanted->name};
  if (making_.contains(key)) {
    co_await made_.wait_until([&] { return !making_.contains(key); });
    co_return;
  }
  std::erase_if(failed_, [](const auto& entry) { return Clock::now() > entry.second; });
  // Nobody waits for one without hooks, so a workspace gets those one at a time.
  const bool is_busy = std::ranges::count(making_, like.workspace, &Key::first) > 0;
  if (failed_.contains(key) || (is_busy && !wanted->runs_hooks)) co_return;

  making_.insert(key);
  const Undo done([&] {
    making_.erase(key);
    made_.notify();
  });
  if (const auto made = co_await make(like, *wanted); !made) {
    log("sandboxes of {} cannot start ready: {}", wanted->group, made.error().cause);
    failed_[key] = after(pause_after_failure);
  }
}

Task<Result<>> Templates::make(SandboxRecord like, WantedTemplate wanted) {
  auto record = new_identity({like.workspace, like.owner}, {.name = "ready-" + random_text(8)}, {});
  if (!record) co_return record.error();
  take_settings(like, *record);
  record->origin = like.origin;
  record->feature_json = json::object();
  record->lineage = record->id;
  record->idle_timeout_ms = 0;
  record->max_cost.reset();
  record->own = {};
  record->internal = record->becomes_template = true;
  const auto sandbox = co_await add_and_boot(sandboxes_, std::move(*record));
  if (!sandbox) co_return sandbox.error();
  const auto saved = co_await prepare_and_save(*sandbox, wanted);
  std::ignore = co_await sandboxes_.lifecycle.remove(*sandbox);
  if (saved) co_await remove_oldest(like.workspace, wanted);
  co_return saved;
}

Task<Result<>> Templates::prepare_and_save(SandboxPtr sandbox, WantedTemplate wanted) {
  const auto handle = co_await sandboxes_.acquire_running(sandbox, {});
  if (!handle) co_return handle.error();
  co_await wait_for_setup(sandbox, never, {});
  if (sandbox->setup.phase != wire::SetupPhase::ready)
    co_return Error{Code::conflict, "a hook or a service has failed", {}};

  const SandboxRecord record = sandbox->record();
  if (const auto preparation = preparation_of(record.image_name); preparation != Preparation::none)
    CO_RETURN_IF_ERROR(co_await prepare_kernel(sandboxes_, *handle, preparation));
  if (expect_browser(record)) CO_RETURN_IF_ERROR(co_await prepare_browser(sandboxes_, *handle));
  const NewImage image{
      .name = wanted.name,
      .source = (wanted.runs_hooks ? "the profile " : "the image ") + wanted.group + ", ready"};
  CO_RETURN_IF_ERROR(co_await save_image(sandboxes_, {record.workspace, wanted.owner}, sandbox,
                                         image, Keep::memory, {}));
  co_return Result<>();
}

Task<> Templates::remove_oldest(std::string workspace, WantedTemplate wanted) {
  auto alike = sandboxes_.images.templates_in(workspace);
  const auto newest = std::ranges::find(alike, wanted.name, &ImageRecord::name);
  if (newest == alike.end()) co_return;
  std::erase_if(alike, [source = newest->source, &wanted](const ImageRecord& other) {
    return other.source != source || other.owner != wanted.owner;
  });
  std::ranges::sort(alike, std::greater(), &ImageRecord::created_unix_ms);
  for (std::size_t index = max_in_a_group; index < alike.size(); ++index)
    std::ignore = co_await sandboxes_.images.remove(alike[index].image.id);
}

}  // namespace paddock
