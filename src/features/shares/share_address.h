#pragma once

#include "net/url.h"

namespace paddock {

// Where shares are: each on a host name of its own, below one domain.
struct ShareAddresses {
  Origin base;  // Its host is the domain.

  [[nodiscard]] Origin of(const std::string& label) const {
    return {base.scheme, {label + "." + base.authority.host, base.authority.port}};
  }

  // What stands before the domain, or before localhost. Empty for any other host.
  [[nodiscard]] std::string label_in(std::string_view host) const;
};

// A Location that names the server's own address in the sandbox, pointed at the share instead.
std::string keep_inside(std::string_view location, const Origin& share, std::int64_t port,
                        std::string_view sandbox_name);

// Takes a cookie out of a Cookie header, and gives its values.
std::vector<std::string> take_cookie(std::string& header, std::string_view name);

}  // namespace paddock
