#pragma once

// Where a browser may be sent with a code. Pure.

#include "base/result.h"
#include "net/url.h"

namespace paddock {

// It must be https, http on loopback, or of an application's own scheme.
Result<> check_redirect_uri(std::string_view uri);

bool is_loopback_uri(std::string_view uri);

// They must be the same text, apart from the port of a loopback address.
bool redirect_matches(std::string_view registered, std::string_view asked);

std::string with_parameters(const std::string& uri, const Form& parameters);

}  // namespace paddock
