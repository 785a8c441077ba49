#pragma once

#include "api/operation.h"
#include "api/transfer_view.h"

// Copying between this machine's disk and a sandbox, in constant memory.
namespace paddock::client {

// Takes the bytes so far, and all that will come: 0 if that is not known. May be empty.
using ByteProgress = std::function<void(std::int64_t, std::int64_t)>;

struct Transfer {
  Invoker invoke;
  std::string sandbox;
  std::string path;
  std::string local_path;
  std::stop_token stop;
  ByteProgress progress;
  bool host = false;  // As root in the workspace.
};

enum class FolderUpload : std::uint8_t {
  everything,
  checkout,  // Without ignored files, and its changes can be brought back.
  origin,    // Like a checkout, and diffs count from it too.
};

// A file goes to `path`, or into it if that is a folder. What is in a folder goes into `path`.
Task<Result<TransferView>> upload(Transfer transfer, FolderUpload kind);

// The same, the other way. Nothing is written through a link below `local_path`, or into .git.
// With `inner`, a folder goes into the folder of that name in `local_path`.
Task<Result<TransferView>> download(Transfer transfer, std::string inner = {});

// Merges into the folder `local_path`, once all changes have arrived.
// `arguments` are further ones for changes_get.
Task<Result<TransferView>> apply(Transfer transfer, json::object arguments = {});

// Merges what has changed in the folder `local_path` since it was uploaded or last merged.
Task<Result<TransferView>> push(Transfer transfer);

// Gives `take` the bytes of an operation on the transfer's sandbox and path. `total` is for
// progress.
using Taker = std::function<Result<>(std::string_view)>;
Task<Result<>> receive(const Transfer& transfer, std::string_view operation, json::object arguments,
                       Taker take, std::int64_t total);

// Absolute, with the links of the part that exists followed.
std::string real_path(const std::string& path);

}  // namespace paddock::client
