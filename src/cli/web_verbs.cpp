#include "cli/connect.h"
#include "cli/table.h"
#include "cli/verb.h"

namespace paddock::cli {
namespace {

Task<Result<int>> list_confirmations(Typed typed) {
  return print_list(std::move(typed), "confirmation_list", {}, "confirmations", "id person url");
}

template <bool Allow>
Task<Result<int>> answer(Typed typed) {
  const json::object arguments{{"id", typed.text("id")}, {"allow", Allow}};
  const auto reply = co_await call_once(typed, "confirmation_answer", arguments);
  if (!reply) co_return reply.error();
  co_return show(typed, *reply, (Allow ? "Allowed " : "Declined ") + cell(*reply, "url"));
}

}  // namespace

std::vector<Verb> web_verbs() {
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
