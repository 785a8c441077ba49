#include "cli/connect.h"
#include "cli/subcommand.h"
#include "cli/table.h"

namespace paddock::cli {
namespace {

Task<Result<int>> list_confirmations(ParsedArgs args) {
  return print_list(std::move(args), "confirmation_list", {}, "confirmations", "id person url");
}

template <bool Allow>
Task<Result<int>> answer(ParsedArgs args) {
  const json::object arguments{{"id", args.text("id")}, {"allow", Allow}};
  const auto reply = co_await call_once(args, "confirmation_answer", arguments);
  if (!reply) co_return reply.error();
  co_return show(args, *reply, (Allow ? "Allowed " : "Declined ") + cell(*reply, "url"));
}

}  // namespace

std::vector<Subcommand> web_commands() {
  return {
      {"fetch ls,list",
       "List the fetches that wait for confirmation",
       "paddock fetch ls",
       {},
       &list_confirmations},
      {"fetch allow",
       "Let one be made",
       "paddock fetch allow cnf_0123456789abcdef",
       {{"id", "Its id"}},
       &answer<true>},
      {"fetch deny",
       "Decline one",
       "paddock fetch deny cnf_0123456789abcdef",
       {{"id", "Its id"}},
       &answer<false>},
  };
}

}  // namespace paddock::cli
