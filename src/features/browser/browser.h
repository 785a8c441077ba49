#pragma once

#include "os/process.h"
#include "sandboxes/sandboxes.h"
#include "wire/guest_protocol.h"

// agent-browser, in the sandbox itself. It starts Chromium at its first use.
namespace paddock {

// Splits a line as a shell would, but expands nothing, and forgives the program's name in front.
Result<Strings> browser_arguments(std::string_view line);

Result<> expect_browser(const SandboxRecord& record);

Task<Result<wire::JobReport>> run_browser(Sandboxes& sandboxes, const SandboxHandle& handle,
                                          Strings arguments, Milliseconds timeout,
                                          std::stop_token stop);

// The file that a command says it has saved a screenshot to. Empty if it says no such thing.
std::string screenshot_path(std::string_view output);

// Opens it for a template. The first command starts it again if it might have started otherwise.
Task<Result<>> prepare_browser(Sandboxes& sandboxes, const SandboxHandle& handle);

}  // namespace paddock
