#include "base/fields.h"
#include "base/units.h"
#include "cli/connect.h"
#include "cli/options.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

Task<Result<int>> create_volume(ParsedArgs args) {
  json::object arguments = given(args, {"name", "host"});
  CO_RETURN_IF_ERROR(add_size(args, "size", arguments));
  const auto volume = co_await call_once(args, "volume_create", arguments);
  if (!volume) co_return volume.error();
  co_return show(args, *volume, cell(*volume, "name"));
}

Task<Result<int>> list_volumes(ParsedArgs args) {
  const auto reply = co_await call_once(args, "volume_list", {});
  if (!reply) co_return reply.error();
  std::vector<Strings> rows{{"NAME", "USED", "SIZE", "SANDBOXES", "HOST", "CREATED"}};
  for (const auto& one : items_in(*reply, "volumes")) {
    rows.push_back(
        {cell(one, "name"),
         member(one, "used_bytes").is_null() ? "" : rough_size(number_in(one, "used_bytes")),
         format_size(number_in(one, "size_bytes")), cell(one, "sandboxes"), cell(one, "host"),
         time_cell(one, "created_at")});
  }
  co_return show(args, *reply, rows);
}

Task<Result<int>> remove_volumes(ParsedArgs args) {
  return for_each(std::move(args), "name", "volume_delete");
}

}  // namespace

std::vector<Subcommand> volume_commands() {
  return {
      {"volume create",
       "Create a folder that outlives sandboxes",
       "paddock volume create npm --size 5GB\npaddock new --volume npm:/root/.npm",
       {{"name", "Lowercase letters, digits and dashes"},
        {"--size", "Its limit (default: 10GB)"},
        {"--host", "Where it lies (default: local)"}},
       &create_volume},
      {"volume ls,list", "List volumes", "paddock volume ls", {}, &list_volumes},
      {"volume rm,delete",
       "Delete volumes that no sandbox has, with their files",
       "paddock volume rm npm",
       {many("name", "Their names")},
       &remove_volumes},
  };
}

}  // namespace paddock::cli
