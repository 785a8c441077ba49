#pragma once

#include "api/images.h"
#include "dispatch/call.h"
#include "features/images/builders.h"

namespace paddock {

struct BuiltProject {
  ImageRecord image;
  std::optional<api::DevContainerPlan> plan;
};

// Takes the call's body, and then sends the builder's output as events.
Task<Result<BuiltProject>> build_project(Sandboxes& sandboxes, Builders& builders, Call& call,
                                         api::BuildProject args);

}  // namespace paddock
