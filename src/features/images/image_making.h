#pragma once

#include "api/images.h"
#include "sandboxes/sandboxes.h"

// The three ways to a workspace's own image. What is untrusted, layers and commands alike, is
// handled inside an instance.
namespace paddock {

// Keeps the sandbox's disk as it is now, workspace included.
Task<Result<ImageRecord>> save_image(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                     NewImage wanted, Keep keep, std::stop_token stop);

// Sends an image's files as one tar archive, in "data" events. The instance that reads them counts
// as a running sandbox of the caller's, as does the one that unpacks an import.
Task<Result<>> export_image(Sandboxes& sandboxes, Caller caller, Image image, wire::EventSink sink,
                            std::stop_token stop);

struct Layers {
  std::vector<std::int64_t> sizes;
  Source bytes;  // One tar archive after another, the lowest first.
};

Task<Result<ImageRecord>> import_image(Sandboxes& sandboxes, Caller caller, Layers layers,
                                       NewImage wanted, std::stop_token stop);

// Gives an instance's guest the layers of an image, to unpack in that folder.
using LayerWriter = std::function<Task<Result<>>(GuestConnection guest, std::string folder)>;

// With a `base`, the layers are laid over that, and the image shares its files.
Task<Result<ImageRecord>> make_image_of_layers(Sandboxes& sandboxes, Caller caller,
                                               std::optional<Image> base, LayerWriter write,
                                               NewImage wanted);

// Another image with the same files and memory.
Task<Result<ImageRecord>> tag_image(Sandboxes& sandboxes, Caller caller, ImageRecord original,
                                    std::string name);

Result<> check_new_image(const Caller& caller, const NewImage& wanted);

// Sends a "progress" event for each step, and their output as "stdout" and "stderr".
Task<Result<ImageRecord>> build_image(Sandboxes& sandboxes, Caller caller, Build build,
                                      NewImage wanted, std::stop_token stop,
                                      wire::EventSink on_event);

}  // namespace paddock
