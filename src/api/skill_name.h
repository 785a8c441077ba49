#pragma once

namespace paddock {

// The skill's key as the Agent Skills format wants a name: lowercase letters, digits and dashes.
std::string skill_folder_name(std::string_view key);

}  // namespace paddock
