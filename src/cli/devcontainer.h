#pragma once

#include "api/images.h"
#include "cli/connect.h"

namespace paddock::cli {

// One with an image or a Dockerfile becomes the sandbox itself, and has a plan. One with a Compose
// file runs in the sandbox's Docker Engine, and commands are sent into it.
struct DevContainer {
  std::string file;  // From the project's folder.
  std::optional<api::DevContainerPlan> plan;
  std::string folder;  // Where the project's files belong. Empty for where commands run.
};

// For `paddock new`. Builds the image if there is one, and puts it into the arguments of
// sandbox_create. If no dev container is asked for, it only says that the folder has one.
Task<Result<std::optional<DevContainer>>> prepare_dev_container(const ParsedArgs& args,
                                                                ClientPtr client,
                                                                json::object& arguments);

// Before the project's files come. Fails if the sandbox cannot hold this dev container.
Task<Result<>> make_room_for_dev_container(ClientPtr client, std::string sandbox,
                                           DevContainer wanted);

// Once the project's files are in the sandbox: runs its lifecycle commands, and shares its ports.
Task<Result<>> start_dev_container(ClientPtr client, std::string sandbox, DevContainer wanted);

}  // namespace paddock::cli
