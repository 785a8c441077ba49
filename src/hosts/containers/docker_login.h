#pragma once

// The engine pulls with no login of its own. Each client sends it the one that `docker login`
// saved.

#include <string>
#include <string_view>

namespace paddock::docker {

// The name under which a login for the image's registry is saved.
std::string registry_of(std::string_view image);

// The value for X-Registry-Auth, from this user's config.json or the credential helper that it
// names. Empty if there is no login. Blocks.
std::string login_for(std::string_view image);

}  // namespace paddock::docker
