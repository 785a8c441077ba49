#pragma once

#include "sandboxes/sandboxes.h"

// How a new sandbox begins with processes that already run: those of an image that was saved with
// its memory, or those of a template. A template is such an image that the gateway makes itself, of
// a sandbox that has been set up exactly as the new one would be.
namespace paddock {

// All that decides what the record's hooks and services do.
std::string setup_digest(const Profiles& profiles, const SandboxRecord& record);

struct WantedTemplate {
  std::string name;
  std::string group;  // Those of one group take each other's place as settings change.
  std::string owner;  // Its hooks may have used that person's secrets. Empty if it has none.
  bool runs_hooks = false;
};

// Empty if a sandbox like this does not begin as one. The record must have its image.
std::optional<WantedTemplate> template_for(const Sandboxes& sandboxes, const SandboxRecord& record);

// Makes a record that has not been started begin as the image.
void begin_as(const Sandboxes& sandboxes, const ImageRecord& image, SandboxRecord& record);

// Makes and starts the instance of a record that has `memory` from `begin_as`. If that cannot be
// restored, it boots from the files, and the record gets a notice.
Task<Result<GuestConnection>> launch_with_memory(Sandboxes& sandboxes, SandboxRecord& record);

}  // namespace paddock
