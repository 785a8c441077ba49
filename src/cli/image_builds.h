#pragma once

#include "archive/walk.h"
#include "cli/connect.h"
#include "cli/recipe_file.h"
#include "client/oci.h"

namespace paddock::cli {

// `arguments` are further ones for image_import.
Task<Result<json::value>> pull_image(ClientPtr client, client::ImageSource source,
                                     json::object arguments, bool insecure, std::stop_token stop);

// Puts a build's events on standard error.
Task<> show_build(wire::Event event);

// Runs image_build_project with the archive that `list_files` gives. A base that the builder cannot
// pull, such as a private one, is pulled with the user's own sign-ins.
Task<Result<json::value>> build_project(ClientPtr client, json::object arguments,
                                        std::function<Result<TreeItems>()> list_files,
                                        std::stop_token stop);

// For that archive: where the files of a folder go.
std::string context_prefix(const std::string& folder);

// That archive for a Dockerfile. Without a `context`, it is the file's folder.
Result<TreeItems> dockerfile_project(const Dockerfile& file, const std::string& context);

}  // namespace paddock::cli
