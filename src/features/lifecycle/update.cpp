#include "features/lifecycle/update.h"

#include <algorithm>
#include <cmath>

#include "features/lifecycle/network_settings.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

constexpr std::size_t max_own_rules = 200;

// Takes out those that `rule` covers, and gives whether there were any.
bool remove_covered(Strings& texts, const EgressRule& rule) {
  return std::erase_if(texts, [&](const auto& text) {
           return rule.covers(EgressRule::parse(text).value_or(EgressRule{}));
         }) > 0;
}

Result<> allow(const Profile& profile, const Caller& caller, const EgressRule& rule,
               SandboxRecord& record) {
  if (caller.scope < Scope::full) {
    return Error{
        Code::denied,
        "only a person can widen a sandbox's network rules, and this key has an agent's scope",
        "Ask them to allow it in the console, or with `paddock update --allow`."};
  }
  if (any_covers(profile.egress.deny, rule))
    return Error{Code::denied, "the profile's egress.deny covers " + quote(rule.text),
                 "An administrator can change the profile."};
  const bool was_denied = remove_covered(record.deny, rule);
  if (any_covers(parse_rules(record.deny), rule))
    return Error{Code::conflict, "a wider rule of the sandbox's denies " + quote(rule.text),
                 "Allow that one, and deny less."};

  const bool is_open_anyway =
      any_covers(profile.egress.allow, rule) || (profile.egress.public_by_default && !rule.range);
  if (is_open_anyway || std::ranges::count(record.allow, rule.text) > 0) return {};
  if (any_covers(profile.may_allow, rule) || expect_gateway_admin(caller)) {
    record.allow.push_back(rule.text);
  } else if (!was_denied) {
    return Error{Code::denied, "the profile's egress.may_allow does not cover " + quote(rule.text),
                 "An administrator can add it there, or allow it for this sandbox."};
  }
  return {};
}

Result<> change_rules(const Profile& profile, const Caller& caller, const api::UpdateSandbox& args,
                      SandboxRecord& record) {
  for (const auto& text : args.allow) {
    const auto rule = EgressRule::parse(text);
    RETURN_IF_ERROR(rule ? allow(profile, caller, *rule, record) : rule.error());
  }
  for (const auto& text : args.deny) {
    const auto rule = EgressRule::parse(text);
    if (!rule) return rule.error();
    remove_covered(record.allow, *rule);
    if (std::ranges::count(record.deny, rule->text) == 0) record.deny.push_back(rule->text);
  }
  if (record.allow.size() + record.deny.size() <= max_own_rules) return {};
  return Error{Code::exhausted, "a sandbox has at most 200 network rules of its own",
               "Use wider ones, or a profile."};
}

Result<Limits> wanted_limits(const Sandboxes& sandboxes, const api::UpdateSandbox& args,
                             const SandboxRecord& record) {
  Limits limits = record.limits;
  if (args.cpus) {
    const double millis = *args.cpus * 1000;
    if (std::isnan(millis) || millis < lowest_limits.cpu_millis ||
        millis > highest_limits.cpu_millis)
      return Error{Code::invalid_argument, "cpus is out of range", "Give 0.1 to 1,024."};
    limits.cpu_millis = std::lround(millis);
  }
  limits.memory_bytes = args.memory_bytes.value_or(limits.memory_bytes);
  const ImageRecord* image = sandboxes.images.find({record.workspace}, record.image.id);
  if (image != nullptr && !image->size.empty() && limits != record.limits) {
    return Error{Code::conflict,
                 fmt::format("the image {} fixes the size {}", image->name, image->size),
                 "Save the sandbox as an image without a size."};
  }
  limits.disk_bytes = args.disk_bytes.value_or(limits.disk_bytes);
  if (const Capability& limited = sandboxes.capabilities_of(record).limits_disk;
      args.disk_bytes && !limited)
    return Error{Code::conflict, "its disk has no limit: " + limited.why_not,
                 "Leave the disk out."};
  RETURN_IF_ERROR(
      check_limits(profile_of(sandboxes.profiles, record.profile), record.limits, limits));
  return limits;
}

Result<SandboxRecord> updated(const Sandboxes& sandboxes, const Caller& caller,
                              const api::UpdateSandbox& args, SandboxRecord record) {
  const Profile& profile = profile_of(sandboxes.profiles, record.profile);
  record.shared = args.shared.value_or(record.shared);
  if (args.max_cost) record.max_cost = *args.max_cost == 0 ? std::nullopt : args.max_cost;
  RETURN_IF_ERROR(change_rules(profile, caller, args, record));
  if (args.restriction) {
    RETURN_IF_ERROR(check_new_restriction(caller, record.own.restriction, *args.restriction));
    record.own.restriction = args.restriction;
  }
  record.own.header_rules = args.header_rules.value_or(record.own.header_rules);
  // A wrapper would also be given the secrets of managed commands.
  if (args.project && (!profile.shell || caller.scope < Scope::full))
    return Error{Code::denied,
                 "only a person sets a project's user, wrapper and hook, and only where the "
                 "profile has a shell",
                 {}};
  if (args.project && !args.project->workdir.empty() && !args.project->workdir.starts_with('/'))
    return Error{Code::invalid_argument, "the project's workdir is not absolute",
                 "Begin it with /."};
  record.project = args.project.value_or(record.project);

  const auto limits = wanted_limits(sandboxes, args, record);
  if (!limits) return limits.error();
  if (*limits == record.limits) return record;
  const std::int64_t counted = counted_disk_bytes(record);
  if (limits->cpu_millis != record.limits.cpu_millis ||
      limits->memory_bytes != record.limits.memory_bytes)
    record.size = "custom";
  record.limits = *limits;
  if (const std::int64_t more = counted_disk_bytes(record) - counted; more > 0)
    RETURN_IF_ERROR(
        sandboxes.registry.admit_more({record.workspace, record.owner}, {.disk_bytes = more}));
  return record;
}

}  // namespace

Task<Result<>> update_sandbox(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                              api::UpdateSandbox args, std::stop_token stop) {
  const auto lock = co_await SandboxLock::acquire(sandbox, std::move(stop));
  if (!lock) co_return lock.error();
  const SandboxRecord before = lock->record();
  if (before.status == Status::deleted) co_return not_ready(*sandbox);
  const auto record = updated(sandboxes, caller, args, before);
  if (!record) co_return record.error();

  Host& host = sandboxes.hosts.of(before);
  const bool resizes = record->limits != before.limits;
  if (resizes) {
    CO_RETURN_IF_ERROR(expect_settled(*sandbox));
    if (auto resized = co_await host.resize(before.instance, record->limits); !resized)
      co_return resized.error().during("cannot resize " + before.name);
  }
  auto saved = co_await sandboxes.registry.update(*lock, *record);
  if (!saved && resizes) std::ignore = co_await host.resize(before.instance, before.limits);
  if (saved) sandboxes.guests.enforce_rules(*record);
  // It has an authority to trust, and variables that name it.
  if (saved && args.header_rules && sandbox->is_connected())
    CO_RETURN_IF_ERROR(co_await sandboxes.guests.resume(sandbox->guest, *record));
  co_return saved;
}

}  // namespace paddock
