#pragma once

#include "features/skills/skills.h"

namespace paddock {

// SKILL.md and what it refers to, by their paths.
StringMap skill_files(const Skill& skill);

}  // namespace paddock
