#pragma once

#include "sandboxes/profile.h"
#include "toml/settings_table.h"

namespace paddock {

// Changes what the table names, and leaves the rest.
void read_profile(SettingsTable& table, Profile& profile);
json::object describe_profile(const Profile& profile);

}  // namespace paddock
