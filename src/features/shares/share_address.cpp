#include "features/shares/share_address.h"

#include <algorithm>

#include "base/text.h"

namespace paddock {

std::string ShareAddresses::label_in(std::string_view host) const {
  if (host.ends_with('.')) host.remove_suffix(1);
  for (const std::string& domain : {"." + base.authority.host, std::string(".localhost")}) {
    if (host.ends_with(domain)) return std::string(host.substr(0, host.size() - domain.size()));
  }
  return {};
}

std::string keep_inside(std::string_view location, const Origin& share, std::int64_t port,
                        std::string_view sandbox_name) {
  const auto slashes = location.find("//");
  const std::string scheme = lowercase(location.substr(0, slashes));
  if (slashes == std::string_view::npos ||
      (!scheme.empty() && scheme != "http:" && scheme != "https:"))
    return std::string(location);
  const auto path = std::min(location.find_first_of("/?#", slashes + 2), location.size());
  const auto place = HostPort::parse(location.substr(slashes + 2, path - slashes - 2));
  if (!place) return std::string(location);
  const Names own{"localhost", "127.0.0.1", "0.0.0.0", "::1", "::", sandbox_name};
  const bool inner = place->host == share.authority.host ||
                     (std::ranges::count(own, place->host) > 0 && place->port.value_or(80) == port);
  return inner ? share.text().append(location.substr(path)) : std::string(location);
}

std::vector<std::string> take_cookie(std::string& header, std::string_view name) {
  std::vector<std::string> values;
  Names others;
  for (auto cookie : split(header, ';')) {
    cookie = trim(cookie);
    if (cookie.substr(0, cookie.find('=')) == name) {
      values.emplace_back(cookie.substr(std::min(cookie.size(), name.size() + 1)));
    } else {
      others.push_back(cookie);
    }
  }
  if (!values.empty()) header = join(others, "; ");
  return values;
}

}  // namespace paddock
