#pragma once

#include "api/operation.h"
#include "dispatch/dispatcher.h"
#include "features/skills/skills.h"

// A skill's steps go through the operations that first ran them, with all their checks.
namespace paddock {

// Ends after the first step that fails. Gives the executions, as far as they are known without the
// history.
Task<Result<std::vector<Execution>>> run_steps(const Dispatcher& dispatcher, Call& call,
                                               std::string sandbox, std::vector<SkillStep> steps,
                                               std::string tags);

// Runs the executions again, in a new sandbox like their first one's, and judges by what happens.
Task<Result<Evaluation>> replay(const Dispatcher& dispatcher, Call& call, Evidence evidence,
                                Evaluation evaluation);

}  // namespace paddock
