#include "frontends/mcp/elicitation.h"

#include <fmt/format.h>

#include "api/catalog.h"
#include "base/ids.h"
#include "base/undo.h"

namespace paddock::mcp {
namespace {

std::string_view id_in(const json::value& result) {
  return string_of(member(member(result, "confirmation"), "id"));
}

json::object elicitation(const json::value& result) {
  json::object params{
      {"message", fmt::format("May the agent fetch {} ?", string_of(member(result, "url")))}};
  params["requestedSchema"] = {{"type", "object"}, {"properties", json::object()}};
  return {{"method", "elicitation/create"}, {"params", std::move(params)}};
}

// Null unless the request answers this very confirmation.
json::value answer_in(const Request& request, const json::value& result) {
  return string_of(member(request.params, "requestState")) == id_in(result)
             ? member(member(request.params, "inputResponses"), "confirm")
             : nullptr;
}

Task<json::value> ask(const Context& context, json::object question, std::stop_token stop) {
  Session& session = *context.session;
  const auto slot = session.asked.emplace(random_text(16), std::nullopt).first;
  const Undo forget([&] { session.asked.erase(slot); });
  const std::stop_callback on_stop(stop, [&] { session.answered.notify(); });
  question.insert({{"jsonrpc", "2.0"}, {"id", slot->first}});
  context.notify(question);
  co_await session.answered.wait_until([&] { return slot->second || stop.stop_requested(); },
                                       after(10min));
  co_return slot->second.value_or(nullptr);
}

}  // namespace

bool takes_forms(const json::value& capabilities) {
  const auto* offer = member(capabilities, "elicitation").if_object();
  return offer != nullptr && (offer->contains("form") || !offer->contains("url"));
}

std::optional<json::object> question_for(const Request& request, const json::value& result) {
  if (!takes_forms(member(member(request.params, "_meta"), capabilities_key)) ||
      !answer_in(request, result).is_null())
    return std::nullopt;
  json::object question{{"resultType", "input_required"}, {"requestState", id_in(result)}};
  question["inputRequests"].emplace_object()["confirm"] = elicitation(result);
  return question;
}

Task<Result<>> confirm(const Context& context, const Request& request, json::value result,
                       std::stop_token stop) {
  json::value answer;
  if (request.modern) {
    answer = answer_in(request, result);
  } else if (context.session->elicits) {
    answer = co_await ask(context, elicitation(result), std::move(stop));
  }
  const auto action = string_of(member(answer, "action"));
  if (action != "accept" && action != "decline") {
    co_return Error{
        Code::denied,
        fmt::format("{} needs the user's confirmation", string_of(member(result, "url"))),
        fmt::format("Ask the user to run `paddock fetch allow {}`, and then call again.",
                    id_in(result))};
  }
  const json::object verdict{{"id", id_in(result)}, {"allow", action == "accept"}};
  const auto passed = co_await context.invoke(operation_named("confirmation_answer"), verdict, {});
  co_return passed ? Result<>() : passed.error();
}

void take_response(Session& session, const json::value& message) {
  const auto slot = session.asked.find(string_of(member(message, "id")));
  if (slot == session.asked.end() || !member(message, "method").is_null()) return;
  slot->second = member(message, "result");
  session.answered.notify();
}

}  // namespace paddock::mcp
