#include "secrets/leases.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ids.h"
#include "base/utf8.h"
#include "secrets/delivery.h"

namespace paddock {
namespace {

constexpr std::size_t max_wishes = 32;
// Of one secret, which may have been replaced, or be new each time.
constexpr std::ptrdiff_t max_remembered_values = 16;

std::string given_label(const SandboxRecord& record, const std::string& person) {
  return to_text(json::array{"given", record.workspace, person});
}

bool allows(const Secret& secret, std::string_view mode) {
  return std::ranges::count(secret.modes, mode) > 0 &&
         std::ranges::count(secret.modes, "forbidden") == 0;
}

bool takes_placeholder(std::string_view mode) {
  return mode == "git-askpass" || mode == "package-config";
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

Result<std::vector<SecretWish>> wishes_in(const Strings& texts, bool by_default) {
  if (texts.size() > max_wishes)
    return Error{Code::invalid_argument, "a command takes at most 32 secrets", "Ask for fewer."};
  std::vector<SecretWish> wishes;
  for (const std::string_view text : texts) {
    const auto colon = text.find(':');
    const std::string mode =
        colon == std::string_view::npos ? "proxy" : lowercase(trim(text.substr(colon + 1)));
    if (std::ranges::count(mode_names(), mode) == 0)
      return Error{Code::invalid_argument, "there is no mode " + quote(mode),
                   suggest(mode, mode_names())};
    wishes.push_back({std::string(trim(text.substr(0, colon))), mode, by_default});
  }
  return wishes;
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

bool Leases::can_bring(const Caller& caller, const SecretWish& wish) const {
  if (resolver(caller, wish.name) != nullptr) return wish.mode == "host-exec";
  const Secret secret = vault_.find(caller, wish.name).value_or(Secret{});
  return allows(secret, wish.mode) || (takes_placeholder(wish.mode) && allows(secret, "proxy"));
}

Task<Result<Secret>> Leases::fetch(Caller caller, const SecretPolicy& policy, std::string phase,
                                   SecretWish wish) {
  if (auto allowed = judge_delivery(policy, phase, wish.mode); !allowed)
    co_return allowed.error().during(wish.name);
  const Resolver* command = resolver(caller, wish.name);
  if (wish.mode == "host-exec" && command != nullptr) {
    auto resolved =
        co_await resolving_.run([&] { return resolve_on_host(wish.name, command->command); });
    if (resolved) {
      Strings& values = resolved_[wish.name];
      std::erase(values, resolved->value);
      if (std::ssize(values) == max_remembered_values) values.erase(values.begin());
      values.push_back(resolved->value);
    }
    co_return resolved;
  }
  const auto secret = command != nullptr ? std::optional(Secret{{.modes = {"host-exec"}}})
                                         : vault_.find(caller, wish.name);
  if (!secret) {
    const auto known = list(caller);
    Names names;
    for (const auto& rules : known) names.emplace_back(rules.name);
    co_return Error{
        Code::not_found, "there is no secret " + quote(wish.name),
        names.empty() ? "Store it with `paddock secret set`." : suggest(wish.name, names)};
  }
  if (allows(*secret, wish.mode)) co_return *secret;
  co_return Error{Code::denied,
                  fmt::format("the secret {} may not be delivered by {}", wish.name, wish.mode),
                  fmt::format("Its modes are {}. Ask for one as NAME:MODE.",
                              join(Names(secret->modes.begin(), secret->modes.end()), ", "))};
}

Task<Result<Secret>> Leases::release(Caller caller, std::string subject, SecretPolicy policy,
                                     std::string phase, SecretWish wish) {
  auto secret = co_await fetch(caller, policy, phase, wish);
  const auto detail = fmt::format("{} by {} in {}", one_line(wish.name, 100), wish.mode, phase);
  co_await audit_.record(caller, {"secret_lease", std::move(subject), detail,
                                  secret ? "granted" : "denied: " + secret.error().cause});
  co_return secret;
}

Task<Result<>> Leases::trust_proxy(wire::RunJob& job) const {
  const auto certificate = co_await authority();
  if (!certificate) co_return certificate.error();
  (job.lease ? *job.lease : job.lease.emplace()).authority = *certificate;
  // For programs that bring a list of their own.
  for (const char* name : {"NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"})
    job.environment.emplace(name, wire::trusted_authorities_path);
  co_return Result<>();
}

Strings Leases::given_to(const SandboxRecord& record, const Caller& caller) const {
  Strings values;
  for (const GivenSecret& given : record.given_secrets) {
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

Task<Result<>> Leases::note_given(Caller caller, SandboxPtr sandbox, std::vector<Secret> secrets) {
  std::erase_if(secrets, [&](const Secret& secret) {
    const Strings known = given_to(sandbox->record, secret.personal ? caller : Caller{});
    return std::ranges::count(known, secret.value) > 0;
  });
  if (secrets.empty()) co_return Result<>();

  SandboxRecord record = sandbox->record;
  auto& given = record.given_secrets;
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
  co_return co_await registry_.update(std::move(record));
}

Task<Result<std::shared_ptr<Lease>>> Leases::grant(Caller caller, SandboxPtr sandbox,
                                                   std::string phase,
                                                   std::vector<SecretWish> wishes,
                                                   wire::RunJob& job) {
  std::erase_if(wishes, [&](const SecretWish& wish) {
    return wish.by_default && wish.mode != "forbidden" && !can_bring(caller, wish);
  });
  if (wishes.empty()) co_return nullptr;
  const SecretPolicy policy = profile_of(profiles_, sandbox->record.profile).secret_policy;
  auto lease = std::make_shared<Lease>(sandbox, job.id);
  Strings& masked = job.lease.emplace().masked;
  std::vector<Secret> exposed;
  for (SecretWish& wish : wishes) {
    const std::string form = wish.mode;
    if (wish.by_default && takes_placeholder(form) &&
        allows(vault_.find(caller, wish.name).value_or(Secret{}), "proxy"))
      wish.mode = "proxy";
    auto secret = co_await release(caller, sandbox->record.id, policy, phase, wish);
    if (!secret) co_return secret.error();
    if (wish.mode == "proxy") {
      const std::string placeholder = std::string(placeholder_prefix) +
                                      random_text(placeholder_bytes - placeholder_prefix.size());
      lease->by_placeholder[placeholder] = *secret;
      secret->value = placeholder;
    } else {
      masked.push_back(secret->value);
      exposed.push_back(*secret);
    }
    if (auto delivered = deliver(job, *secret, form); !delivered) co_return delivered.error();
  }
  if (auto trusted = lease->by_placeholder.empty() ? Result<>() : co_await trust_proxy(job);
      !trusted)
    co_return trusted.error();

  if (!masked.empty()) co_await audit_.settle();
  // In its turn, or a dump that has begun could take the request along.
  const auto turn = co_await take_turn(sandbox, {});
  if (!turn) co_return turn.error();
  if (auto noted = co_await note_given(caller, sandbox, std::move(exposed)); !noted)
    co_return noted.error();
  if (!masked.empty()) sandbox->exposing_jobs.insert(job.id);
  std::erase_if(live_, [](const auto& entry) { return entry.second.expired(); });
  live_.emplace(sandbox->record.id, lease);
  co_return lease;
}

Task<Result<std::string>> Leases::for_gateway(Caller caller, std::string name, HostPort host) {
  const Resolver* command = resolver(caller, name);
  const SecretWish wish{name, command != nullptr ? "host-exec" : "proxy"};
  const auto secret =
      co_await release(caller, host.text(), profile_of(profiles_, default_profile).secret_policy,
                       phase::sidecar_internal, wish);
  if (!secret) co_return secret.error();
  if (is_secret_host(command != nullptr ? command->hosts : secret->hosts, host.host,
                     host.port.value_or(443)))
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
