#include "server/reset.h"

#include <unistd.h>

#include "base/files.h"
#include "hosts/local/host_folder.h"

namespace paddock {

Result<> erase_state(const StateFolder& state) {
  if (!exists(state.lock_file())) {
    if (list_folder(state.path()).empty()) return {};
    return Error{Code::invalid_argument, state.path() + " is not a gateway's state folder",
                 "Check --state-dir. Nothing was removed."};
  }
  RETURN_IF_ERROR(read_host_layout(state.host()));
  RETURN_IF_ERROR(state.stop_gateway());
  const auto held = state.lock();
  if (!held) return held.error();

  RETURN_IF_ERROR(erase_host_folder(state.host()));
  remove_drafts(state.path());
  for (const auto& entry : {state.gateway(), state.restoring(), state.socket(),
                            state.backup_socket(), state.folders_socket(), state.token(),
                            state.vault_key(), state.url(), state.log(), state.lock_file()}) {
    RETURN_IF_ERROR(remove_tree(entry));
  }
  ::rmdir(state.path().c_str());
  return {};
}

}  // namespace paddock
