#pragma once

// A volume's files can be reached only in a sandbox. So each person who asks for them gets a small
// one that mounts the volume, and that is deleted once it is idle.

#include "frontends/e2b/session.h"

namespace paddock::e2b {

// It stands for the caller in that one volume.
std::string volume_token(const Session& session, const VolumeRecord& volume);

// The routes below /volumecontent.
Task<> serve_volume_content(const Services& services, http::Exchange& exchange);

// Everyone's, so that the volume can be deleted.
Task<> remove_helpers_of(const Services& services, std::string workspace, std::string volume);
// Never returns.
Task<> remove_idle_volume_helpers(const Services& services);

}  // namespace paddock::e2b
