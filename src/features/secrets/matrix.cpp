#include "features/secrets/matrix.h"

#include <fmt/core.h>

#include <algorithm>

#include "egress/policy.h"

namespace paddock {

Result<> judge_delivery(const SecretPolicy& policy, SecretPhase phase, SecretMode mode) {
  // By default a value goes only where a known program takes it, or to what an administrator wrote.
  static const SecretPolicy defaults{
      {SecretPhase::template_seed,
       {SecretMode::proxy, SecretMode::git_askpass, SecretMode::package_config}},
      {SecretPhase::package_install, {SecretMode::proxy, SecretMode::package_config}},
      {SecretPhase::mcp_cold_start,
       {SecretMode::proxy, SecretMode::process_env, SecretMode::temp_file,
        SecretMode::standard_input, SecretMode::host_exec}},
      {SecretPhase::agent_turn, {SecretMode::proxy, SecretMode::git_askpass}},
      {SecretPhase::sidecar_internal, {SecretMode::proxy, SecretMode::host_exec}}};
  const auto& row = (policy.contains(phase) ? policy : defaults).find(phase)->second;
  const bool closed = row.empty() || std::ranges::count(row, SecretMode::forbidden) > 0;
  if (!closed && std::ranges::count(row, mode) > 0) return {};
  Names allowed;
  for (const SecretMode one : row) allowed.push_back(name_of(one));
  return Error{Code::denied,
               fmt::format("the profile's secret policy does not allow {} in the phase {}",
                           name_of(mode), name_of(phase)),
               closed ? "It allows no secret there." : "It allows " + join(allowed, ", ") + "."};
}

Result<std::string> normal_secret_host(std::string_view text) {
  auto place = HostPort::parse(trim(text));
  if (place && place->port == 443) place->port.reset();
  const std::string host = place ? place->host : "";
  const bool is_wild = host.starts_with("*.");
  if (place && (IpAddress::parse(host) ||
                normal_host_name(host.substr(is_wild ? 2 : 0)) == host.substr(is_wild ? 2 : 0)))
    return place->text();
  return Error{Code::invalid_argument, quote(text) + " is not a host",
               "Write it like api.example.com, *.example.com or example.com:8443."};
}

bool is_secret_host(const Strings& hosts, std::string_view host, std::uint16_t port) {
  return std::ranges::any_of(hosts, [&](const std::string& text) {
    const HostPort rule = HostPort::parse(text).value_or(HostPort{});
    return rule.port.value_or(443) == port &&
           (rule.host.starts_with("*.") ? host.ends_with(rule.host.substr(1)) : host == rule.host);
  });
}

bool is_well_known_secret(std::string_view name) {
  static const Names known = split(
      "anthropic_api_key anthropic_auth_token claude_code_oauth_token openai_api_key "
      "azure_openai_api_key gemini_api_key google_api_key "
      "mistral_api_key cohere_api_key groq_api_key xai_api_key deepseek_api_key openrouter_api_key "
      "together_api_key hf_token "
      "aws_secret_access_key aws_session_token github_token gh_token gh_enterprise_token "
      "gitlab_token git_token azure_devops_ext_pat "
      "npm_token node_auth_token pip_token paddock_token",
      ' ');
  return std::ranges::count(known, lowercase(name)) > 0;
}

}  // namespace paddock
