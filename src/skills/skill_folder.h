#pragma once

#include "skills/skills.h"

namespace paddock {

// The skill's key as the Agent Skills format wants a name: lowercase letters, digits and dashes.
std::string skill_folder_name(std::string_view key);

// SKILL.md and what it refers to, by their paths.
StringMap skill_files(const Skill& skill);

}  // namespace paddock
