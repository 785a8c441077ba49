#include "hosts/containers/docker_login.h"

#include <algorithm>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "crypto/base64.h"
#include "os/process.h"

namespace paddock::docker {
namespace {

constexpr auto docker_hub = "https://index.docker.io/v1/";

// Older clients saved a login under a URL.
std::string_view host_in(std::string_view name) {
  if (const auto scheme = name.find("://"); scheme != std::string_view::npos)
    name.remove_prefix(scheme + 3);
  return name.substr(0, name.find('/'));
}

json::object from_helper(const std::string& helper, const std::string& registry) {
  const Command ask{
      .argv = {"sh", "-c", R"(printf %s "$1" | timeout 60 "docker-credential-$0" get)", helper,
               registry},
      .environment = current_environment()};
  const json::value answer = parse_json(output_of(ask, mib).value_or("")).value_or(nullptr);
  const std::string user = text_in(answer, "Username");
  if (user.empty()) return {};
  if (user == "<token>") return {{"identitytoken", text_in(answer, "Secret")}};
  return {{"username", user}, {"password", text_in(answer, "Secret")}};
}

json::object from_entry(const json::value& entry) {
  const std::string pair = from_base64(text_in(entry, "auth")).value_or("");
  json::object login;
  if (const auto colon = pair.find(':'); colon != std::string::npos)
    login = {{"username", pair.substr(0, colon)}, {"password", pair.substr(colon + 1)}};
  if (const std::string token = text_in(entry, "identitytoken"); !token.empty())
    login["identitytoken"] = token;
  return login;
}

json::object find_login(const json::value& config, const std::string& registry) {
  std::string helper = text_in(member(config, "credHelpers"), registry);
  if (helper.empty()) helper = text_in(config, "credsStore");
  if (!helper.empty()) return from_helper(helper, registry);
  if (const auto* saved = member(config, "auths").if_object()) {
    for (const auto& entry : *saved) {
      if (host_in(entry.key()) == host_in(registry)) return from_entry(entry.value());
    }
  }
  return {};
}

}  // namespace

std::string registry_of(std::string_view image) {
  const auto first = image.substr(0, image.find('/'));
  const bool is_host =
      first.size() < image.size() &&
      (first == "localhost" || first.find_first_of(".:") != std::string_view::npos);
  return is_host && first != "docker.io" && first != "index.docker.io" ? std::string(first)
                                                                       : docker_hub;
}

std::string login_for(std::string_view image) {
  const std::string folder =
      environment_variable("DOCKER_CONFIG", environment_variable("HOME", "/root") + "/.docker");
  const std::string registry = registry_of(image);
  json::object login = find_login(
      parse_json(read_file(folder + "/config.json").value_or("")).value_or(nullptr), registry);
  if (login.empty()) return "";
  login["serveraddress"] = registry;
  // The alphabet of URLs, but with padding.
  std::string header = to_base64(to_text(login));
  std::ranges::replace(header, '+', '-');
  std::ranges::replace(header, '/', '_');
  return header;
}

}  // namespace paddock::docker
