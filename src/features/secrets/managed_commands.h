#pragma once

#include "sandboxes/profile.h"

// What a profile makes of the commands that it knows. Pure. It is a guardrail on the gateway's
// operations, and no wall against root in a sandbox.
namespace paddock {

struct CommandRuling {
  const ManagedCommand* managed = nullptr;  // If it is to run in that form,
  Strings words;                            // with these words.
  std::string note;
};

// For a line that is given to the shell.
Result<CommandRuling> rule_on(const Profile& profile, std::string_view line);

// An error if the profile has dropped the shell, and with it every other way to run any code.
Result<> expect_shell(const Profile& profile);

}  // namespace paddock
