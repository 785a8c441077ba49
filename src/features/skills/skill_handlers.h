#pragma once

#include "dispatch/dispatcher.h"
#include "features/skills/skills.h"

namespace paddock {

void register_skill_handlers(Dispatcher& dispatcher, Skills& skills, Payloads& payloads);

}  // namespace paddock
