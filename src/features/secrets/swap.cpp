#include "features/secrets/swap.h"

#include <fmt/core.h>

#include "crypto/base64.h"

namespace paddock {
namespace {

constexpr int max_swaps = 8;  // In one request.

// Gives whether there was any.
Result<bool> swap_in(std::string& text, const std::map<std::string, Secret>& secrets,
                     const HostPort& to, int& count) {
  const int before = count;
  for (auto at = text.find(placeholder_prefix); at != std::string::npos && count < max_swaps;
       ++count) {
    const auto found = secrets.find(text.substr(at, placeholder_bytes));
    if (found == secrets.end())
      return Error{Code::denied, "the lease of that placeholder has ended",
                   "Ask for the secret again, with the command that needs it."};
    const Secret& secret = found->second;
    if (!is_secret_host(secret.hosts, to.host, to.port.value_or(443))) {
      return Error{Code::denied, fmt::format("the secret {} is not for {}", secret.name, to.text()),
                   fmt::format("Its hosts are {}.",
                               join(Names(secret.hosts.begin(), secret.hosts.end()), ", "))};
    }
    text.replace(at, placeholder_bytes, secret.value);
    at = text.find(placeholder_prefix, at + secret.value.size());
  }
  return count > before;
}

}  // namespace

Result<Strings> swap_placeholders(http::Headers& headers,
                                  const std::map<std::string, Secret>& secrets,
                                  const HostPort& to) {
  Strings forms;
  int count = 0;
  for (const auto& entry : secrets) forms.push_back(entry.second.value);
  for (auto& line : headers.lines) {
    std::string& value = line.second;
    const auto credentials =
        lowercase(value.substr(0, 6)) == "basic " ? from_base64(value.substr(6)) : std::nullopt;
    std::string text = credentials.value_or(value);
    const auto swapped = swap_in(text, secrets, to, count);
    if (!swapped) return swapped.error();
    if (*swapped) value = credentials ? "Basic " + forms.emplace_back(to_base64(text)) : text;
  }
  return forms;
}

}  // namespace paddock
