#pragma once

#include "os/state_folder.h"
#include "server/settings.h"

namespace paddock {

// The user and group that the gateway runs as: the first id after the sandboxes' own. It needs no
// account on the machine.
inline constexpr uid_t gateway_id = first_sandbox_id + sandbox_id_count;

struct ServeOptions {
  Settings settings;
  std::string settings_file;  // As for `read_settings_file`.
  // If the address is taken, listen on any free port of it.
  bool any_port = false;
  std::function<void(const std::string& url)> on_ready;
};

// Raises the limit on open files, and keeps malloc frugal. Before any thread starts.
void tune_process();

// As root: takes the state folder, opens the sockets, starts the operator as a child, gives up
// root, and runs the gateway. Returns only if that fails.
Error serve(const StateFolder& state, ServeOptions options);

}  // namespace paddock
