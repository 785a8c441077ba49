#include "hosts/containers/container_host.h"

#include <fcntl.h>

#include <filesystem>

#include "archive/unpacker.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/loop.h"
#include "base/undo.h"
#include "hosts/send_tree.h"
#include "os/process.h"

namespace paddock {
namespace {

std::string scratch_folder() {
  return environment_variable("TMPDIR", "/tmp") + "/" + new_id("paddock-diff");
}

}  // namespace

std::string engine_name(const InstanceId& instance) {
  return "paddock-" + instance.substr(instance.find('_') + 1);
}

HostCapabilities ContainerHost::common_capabilities(std::string kind, std::string region) {
  return {.region = std::move(region),
          .keeps_memory = {"its engine does not save processes"},
          .kind = std::move(kind),
          .containers = true};
}

Task<Result<>> ContainerHost::unpack(std::string folder, Source archive) {
  auto root = open_file(folder, O_DIRECTORY);
  if (!root) co_return root.error();
  Unpacker unpacker(std::move(*root), Unpacker::Kind::upload);
  while (true) {
    const auto piece = co_await archive();
    if (!piece) co_return piece.error();
    if (piece->empty()) co_return unpacker.finish();
    std::error_code unknown;
    if (unpacker.tally().bytes > 8 * gb ||
        std::filesystem::space(folder, unknown).available < gib) {
      co_return Error{Code::too_large,
                      "the workspace is over 8 GB, or the operator has no room to compare it",
                      "Download the files that you need instead."};
    }
    if (auto fed = co_await disk_.run([&] { return unpacker.feed(*piece); }); !fed) co_return fed;
  }
}

Task<> ContainerHost::clear(std::string folder) {
  std::ignore = co_await disk_.run([&] { return remove_tree(folder); });
}

Task<Result<Sides>> ContainerHost::fetch_sides(const DiffSpec& spec, std::string folder) {
  if (!is_in_workspace(split(spec.path, '/')))
    co_return Error{Code::conflict, "this host compares only what is in /workspace",
                    "Give a path in there."};
  CO_RETURN_IF_ERROR(make_folder(folder, 0700));
  std::vector<Fd> trees;
  for (const InstanceId& instance : {spec.before, spec.after}) {
    const std::string place = folder + "/" + std::to_string(trees.size());
    auto fetched = make_folder(place);
    if (fetched && !instance.empty())
      fetched =
          co_await read_workspace(instance, std::bind_front(&ContainerHost::unpack, this, place));
    auto tree = fetched ? open_file(place, O_DIRECTORY) : fetched.error();
    if (!tree) co_return tree.error();
    trees.push_back(std::move(*tree));
  }
  co_return sides_of(std::move(trees[0]), std::move(trees[1]), true, spec.path, spec.with_content);
}

Task<Result<Changes>> ContainerHost::diff(DiffSpec spec) {
  const std::string folder = scratch_folder();
  const Undo clean([&] { spawn(clear(folder)); });
  const auto sides = co_await fetch_sides(spec, folder);
  if (!sides) co_return sides.error();
  Changes found;
  if (auto compared = co_await disk_.run(
          [&] { return compare_trees(*sides->before, *sides->after, sides->how, found); });
      !compared)
    co_return compared.error();
  co_return found;
}

Task<Result<>> ContainerHost::export_changes(DiffSpec spec, wire::EventSink sink,
                                             std::stop_token stop) {
  const std::string folder = scratch_folder();
  const Undo clean([&] { spawn(clear(folder)); });
  const auto sides = co_await fetch_sides(spec, folder);
  if (!sides) co_return sides.error();
  auto items = co_await disk_.run([&] { return changed_files(*sides, spec.path); });
  co_return co_await send_tree(std::move(items), disk_, std::move(sink), std::move(stop));
}

Task<Result<>> ContainerHost::make_root(std::string /*instance*/) {
  co_return Error{Code::conflict, "this host makes no images", "Use the local one."};
}

}  // namespace paddock
