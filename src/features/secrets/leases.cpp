#include "features/secrets/leases.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ids.h"
#include "base/utf8.h"
#include "features/secrets/delivery.h"
#include "features/secrets/given_secrets.h"
#include "features/secrets/managed_commands.h"

namespace paddock {
namespace {

constexpr std::size_t max_secret_requests = 32;
// Of one secret, which may have been replaced, or be new each time.
constexpr std::ptrdiff_t max_remembered_values = 16;

std::string given_label(const SandboxRecord& record, const std::string& person) {
  return to_text(json::array{"given", record.workspace, person});
}

bool allows(const Secret& secret, SecretMode mode) {
  return std::ranges::count(secret.modes, name_of(mode)) > 0 &&
         std::ranges::count(secret.modes, name_of(SecretMode::forbidden)) == 0;
}

bool takes_placeholder(SecretMode mode) {
  return mode == SecretMode::git_askpass || mode == SecretMode::package_config;
}

Result<Secret> resolve_on_host(const std::string& name, const std::string& command) {
  const std::string value(trim(
      output_of({.argv = {"timeout", "--signal=KILL", "30", "sh", "-c", command}}, max_secret_bytes)
          .value_or("")));
  if (value.size() >= min_secret_bytes && valid_utf8_prefix(value) == value.size() &&
      value.find('\0') == std::string::npos) {
    return Secret{{.name = name, .modes = {"host-exec"}}, value};
  }
  return Error{
      Code::unavailable,
      "the command for " + name + " failed, or gave no text of 6 bytes to 16 KiB within 30 seconds",
      "An administrator can check it in the settings."};
}

}  // namespace

Result<std::vector<SecretRequest>> parse_secret_requests(const Strings& texts, Requested how) {
  if (texts.size() > max_secret_requests)
    return Error{Code::invalid_argument, "a command takes at most 32 secrets", "Ask for fewer."};
  std::vector<SecretRequest> requests;
  for (const std::string_view text : texts) {
    const auto colon = text.find(':');
    const auto mode = colon == std::string_view::npos
                          ? SecretMode::proxy
                          : parse_enum<SecretMode>("mode", lowercase(trim(text.substr(colon + 1))));
    if (!mode) return mode.error();
    requests.push_back(
        {std::string(trim(text.substr(0, colon))), *mode, how == Requested::by_default});
  }
  return requests;
}

const Resolver* Leases::resolver(const Caller& caller, const std::string& name) const {
  const auto found = resolvers_.find(name);
  return found != resolvers_.end() &&
                 std::ranges::count(found->second.workspaces, caller.workspace) > 0
             ? &found->second
             : nullptr;
}

std::vector<SecretRules> Leases::list(const Caller& caller) const {
  auto all = vault_.list(caller);
  for (const auto& [name, one] : resolvers_) {
    if (resolver(caller, name) != nullptr) all.push_back({name, one.hosts, {"host-exec"}});
  }
  return all;
}

bool Leases::can_bring(const Caller& caller, const SecretRequest& request) const {
  if (resolver(caller, request.name) != nullptr) return request.mode == SecretMode::host_exec;
  const Secret secret = vault_.find(caller, request.name).value_or(Secret{});
  return allows(secret, request.mode) ||
         (takes_placeholder(request.mode) && allows(secret, SecretMode::proxy));
}

Task<Result<Secret>> Leases::fetch(Caller caller, const SecretPolicy& policy, SecretPhase phase,
                                   SecretRequest request) {
  if (auto allowed = judge_delivery(policy, phase, request.mode); !allowed)
    co_return allowed.error().during(request.name);
  const Resolver* command = resolver(caller, request.name);
  if (request.mode == SecretMode::host_exec && command != nullptr) {
    auto resolved =
        co_await resolving_.run([&] { return resolve_on_host(request.name, command->command); });
    if (resolved) {
      Strings& values = resolved_[request.name];
      std::erase(values, resolved->value);
      if (std::ssize(values) == max_remembered_values) values.erase(values.begin());
      values.push_back(resolved->value);
    }
    co_return resolved;
  }
  const auto secret = command != nullptr ? std::optional(Secret{{.modes = {"host-exec"}}})
                                         : vault_.find(caller, request.name);
  if (!secret) {
    const auto known = list(caller);
    Names names;
    for (const auto& rules : known) names.emplace_back(rules.name);
    co_return Error{
        Code::not_found, "there is no secret " + quote(request.name),
        names.empty() ? "Store it with `paddock secret set`." : suggest(request.name, names)};
  }
  if (allows(*secret, request.mode)) co_return *secret;
  co_return Error{
      Code::denied,
      fmt::format("the secret {} may not be delivered by {}", request.name, name_of(request.mode)),
      fmt::format("Its modes are {}. Ask for one as NAME:MODE.",
                  join(Names(secret->modes.begin(), secret->modes.end()), ", "))};
}

Task<Result<Secret>> Leases::release(Caller caller, std::string subject, SecretPolicy policy,
                                     SecretPhase phase, SecretRequest request) {
  auto secret = co_await fetch(caller, policy, phase, request);
  const auto detail = fmt::format("{} by {} in {}", one_line(request.name, 100),
                                  name_of(request.mode), name_of(phase));
  co_await audit_.record(caller, {"secret_lease", std::move(subject), detail,
                                  secret ? "granted" : "denied: " + secret.error().cause});
  co_return secret;
}

Task<Result<>> Leases::trust_proxy(wire::RunJob& job) const {
  const auto certificate = co_await authority_.certificate();
  if (!certificate) co_return certificate.error();
  (job.lease ? *job.lease : job.lease.emplace()).authority = *certificate;
  for (const char* name : wire::trusted_authorities_variables)
    job.environment.emplace(name, wire::trusted_authorities_path);
  co_return Result<>();
}

Strings Leases::given_to(const SandboxRecord& record, const Caller& caller) const {
  Strings values;
  for (const GivenSecret& given : record.feature_data<GivenSecrets>().all) {
    if (!given.person.empty() && given.person != caller.person) continue;
    if (auto value = keyring_.unseal(given_label(record, given.person), given.sealed))
      values.push_back(std::move(*value));
  }
  return values;
}

Strings Leases::values_of(const Caller& caller, const std::string& name) const {
  if (resolver(caller, name) != nullptr)
    return resolved_.contains(name) ? resolved_.at(name) : Strings();
  const auto secret = vault_.find(caller, name);
  return secret ? Strings{secret->value} : Strings();
}

Task<Result<>> Leases::note_given(Caller caller, const SandboxLock& lock,
                                  std::vector<Secret> secrets) {
  std::erase_if(secrets, [&](const Secret& secret) {
    const Strings known = given_to(lock.record(), secret.personal ? caller : Caller{});
    return std::ranges::count(known, secret.value) > 0;
  });
  if (secrets.empty()) co_return Result<>();

  SandboxRecord record = lock.record();
  auto given = record.feature_data<GivenSecrets>().all;
  for (const Secret& secret : secrets) {
    const std::string person = secret.personal ? caller.person : "";
    const auto is_same = [&](const GivenSecret& old) {
      return old.name == secret.name && old.person == person;
    };
    if (std::ranges::count_if(given, is_same) == max_remembered_values)
      given.erase(std::ranges::find_if(given, is_same));
    if (given.size() == 256) given.erase(given.begin());
    given.push_back(
        {secret.name, person, keyring_.seal(given_label(record, person), secret.value)});
  }
  record.set_feature_data(GivenSecrets{std::move(given)});
  co_return co_await registry_.update(lock, std::move(record));
}

Task<Result<std::shared_ptr<Lease>>> Leases::grant(Caller caller, SandboxPtr sandbox,
                                                   SecretPhase phase,
                                                   std::vector<SecretRequest> requests,
                                                   wire::RunJob& job) {
  std::erase_if(requests, [&](const SecretRequest& request) {
    return request.by_default && request.mode != SecretMode::forbidden &&
           !can_bring(caller, request);
  });
  if (requests.empty()) co_return nullptr;
  const SecretPolicy policy = profile_of(profiles_, sandbox->record().profile).secret_policy;
  auto lease = std::make_shared<Lease>(sandbox, job.id);
  Strings& masked = job.lease.emplace().masked;
  std::vector<Secret> exposed;
  for (SecretRequest& request : requests) {
    const SecretMode form = request.mode;
    if (request.by_default && takes_placeholder(form) &&
        allows(vault_.find(caller, request.name).value_or(Secret{}), SecretMode::proxy))
      request.mode = SecretMode::proxy;
    auto secret = co_await release(caller, sandbox->record().id, policy, phase, request);
    if (!secret) co_return secret.error();
    if (request.mode == SecretMode::proxy) {
      const std::string placeholder = std::string(placeholder_prefix) +
                                      random_text(placeholder_bytes - placeholder_prefix.size());
      lease->by_placeholder[placeholder] = *secret;
      secret->value = placeholder;
    } else {
      masked.push_back(secret->value);
      exposed.push_back(*secret);
    }
    CO_RETURN_IF_ERROR(deliver(job, *secret, form));
  }
  if (!lease->by_placeholder.empty()) CO_RETURN_IF_ERROR(co_await trust_proxy(job));

  if (!masked.empty()) co_await audit_.settle();
  // Under its lock, or a dump that has begun could take the request along.
  const auto lock = co_await SandboxLock::acquire(sandbox);
  if (!lock) co_return lock.error();
  CO_RETURN_IF_ERROR(co_await note_given(caller, *lock, std::move(exposed)));
  if (!masked.empty()) sandbox->exposing_jobs.insert(job.id);
  std::erase_if(live_, [](const auto& entry) { return entry.second.expired(); });
  live_.emplace(sandbox->record().id, lease);
  co_return lease;
}

Task<Result<std::string>> Leases::for_gateway(Caller caller, std::string name, HostPort host) {
  const Resolver* command = resolver(caller, name);
  const SecretRequest request{name, command != nullptr ? SecretMode::host_exec : SecretMode::proxy};
  const auto secret =
      co_await release(caller, host.text(), profile_of(profiles_, default_profile).secret_policy,
                       SecretPhase::sidecar_internal, request);
  if (!secret) co_return secret.error();
  if (is_secret_host(command != nullptr ? command->hosts : secret->hosts, host.host,
                     host.port.value_or(443)))
    co_return secret->value;
  co_return Error{Code::denied, fmt::format("the secret {} is not for {}", name, host.text()),
                  "Add that to its hosts."};
}

Task<Result<std::string>> Leases::for_header(const SandboxRecord& record, std::string name,
                                             HostPort host, Strings known) {
  const Caller owner{record.workspace, record.owner, Scope::sandboxes};
  const Profile& profile = profile_of(profiles_, record.profile);
  CO_RETURN_IF_ERROR(expect_shell(profile));
  const SecretPolicy policy = profile.secret_policy;
  const std::string sandbox_id = record.id;
  const bool is_shared = record.shared;
  auto secret = co_await fetch(owner, policy, SecretPhase::agent_turn, {name});
  if (secret && secret->personal && is_shared)
    co_return Error{Code::denied, "the secret " + name + " is personal, and the sandbox is shared",
                    "Use a secret of the workspace."};
  if (!secret || std::ranges::count(known, secret->value) == 0)
    secret = co_await release(owner, sandbox_id, policy, SecretPhase::agent_turn, {name});
  if (!secret) co_return secret.error();
  if (secret->any_host || is_secret_host(secret->hosts, host.host, host.port.value_or(443)))
    co_return secret->value;
  co_return Error{Code::denied, fmt::format("the secret {} is not for {}", name, host.text()),
                  "Add that to its hosts."};
}

std::map<std::string, Secret> Leases::proxied(const std::string& sandbox_id) const {
  std::map<std::string, Secret> all;
  const auto [first, last] = live_.equal_range(sandbox_id);
  for (auto entry = first; entry != last; ++entry) {
    if (const auto lease = entry->second.lock())
      all.insert(lease->by_placeholder.begin(), lease->by_placeholder.end());
  }
  return all;
}

}  // namespace paddock
