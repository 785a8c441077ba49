#pragma once

#include "frontends/e2b/session.h"
#include "frontends/e2b/settings.h"

namespace paddock::e2b {

struct StartCommand {
  std::string sandbox;
  TemplateSettings settings;
  StringMap variables;
  wire::EventSink on_output;
};

// Runs a template's start command, and its ready command until that succeeds. The first runs on.
Task<Result<>> run_start_command(Session session, StartCommand command);

// If the sandbox has started without its template's memory.
Task<Result<>> start_template_again(Session session, SandboxPtr sandbox);

}  // namespace paddock::e2b
