#include "cli/mounts.h"

#include <fcntl.h>

#include "api/sandbox_types.h"
#include "base/files.h"
#include "cli/connect.h"
#include "net/sockets.h"
#include "os/passed_descriptor.h"
#include "os/state_folder.h"

namespace paddock::cli {
namespace {

// Gives the text with the operator's id in place of the folder.
Result<std::string> hand_over(const StateFolder& state, const std::string& text) {
  // The folder's own name may hold a colon.
  const auto colon = text.rfind(":/");
  const auto mount =
      colon == std::string::npos || colon == 0
          ? Result<Mount>(Error{Code::invalid_argument, quote(text) + " is not a mount",
                                "Write it like ./data:/data or .:/src:rw."})
          : Mount::parse("folder" + text.substr(colon));
  if (!mount) return mount.error();
  std::string path = text.substr(0, colon);
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, environment_variable("HOME"));
  const auto folder = open_file(path, O_RDONLY | O_DIRECTORY);
  if (!folder)
    return Error{folder.error().code, folder.error().cause,
                 "--mount takes a folder of this machine, and --volume a volume."};

  const auto socket = connect_unix_blocking(state.folders_socket());
  if (!socket)
    return Error{Code::denied, "--mount works only on the gateway's own machine",
                 "Copy the folder with --from, or use a volume."};
  if (!send_descriptor(socket->get(), lowercase(text).ends_with(":rw") ? 1 : 0, folder->get()))
    return os_error("hand over", quote(path));
  const json::value answer =
      parse_json(read_up_to(socket->get(), 64 * kib, "").value_or("")).value_or(nullptr);
  if (!member(answer, "id").is_string()) return decode_error(member(answer, "error"));
  return text_in(answer, "id") + text.substr(colon);
}

}  // namespace

Task<Result<>> add_mounts(const ParsedArgs& args, json::object& arguments) {
  if (args.has("volume")) arguments["volumes"] = encode(args.all("volume"));
  if (!args.has("mount")) co_return Result<>();
  // This starts the local gateway, if it is not running.
  CO_RETURN_IF_ERROR(co_await call_once(args, "sandbox_list", {{"limit", 1}}));
  Strings folders;
  for (const auto& text : args.all("mount")) {
    auto handed = hand_over(StateFolder(args.state_dir), text);
    if (!handed) co_return handed.error();
    folders.push_back(std::move(*handed));
  }
  arguments["folders"] = encode(folders);
  co_return Result<>();
}

}  // namespace paddock::cli
