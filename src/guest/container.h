#pragma once

// What the guest does only in a container of Docker or Kubernetes.

#include "base/fd.h"
#include "os/process.h"
#include "wire/guest_protocol.h"

namespace paddock::guest {

void prepare_container();
// Where the stream comes in. No firewall guards a port here, so it is a socket that only root
// reaches.
Result<Fd> listen_in_container();
// The engine has started us with the image's variables.
StringMap image_environment();
wire::ReadCounters::Reply read_counters();

// An operator runs the program beside the guest itself, with one of these. Empty for any other.
//
//   --install   copies the program to where the container finds it
//   --attach    connects its standard streams to the guest
//   --pack      writes the workspace as a tar archive
//   --unpack    reads such an archive into the workspace
//   --probe ADDRESS PORT   succeeds if it is kept from connecting there
//   --match-ignored        answers an `IgnoreProcess`
std::optional<Result<>> run_errand(const Strings& arguments);

}  // namespace paddock::guest
