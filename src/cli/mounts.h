#pragma once

#include "cli/subcommand.h"

namespace paddock::cli {

inline const Option volume_option =
    many("-v,--volume", "NAME:/PATH, or NAME:/PATH:ro to only read it");
inline const Option mount_option =
    many("--mount",
         "FOLDER:/PATH shows a folder of this machine, and FOLDER:/PATH:rw lets it be written");

// Adds those two options to the arguments of sandbox_create. Each folder is handed to the operator.
Task<Result<>> add_mounts(const ParsedArgs& args, json::object& arguments);

}  // namespace paddock::cli
