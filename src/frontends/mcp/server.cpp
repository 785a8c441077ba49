#include "frontends/mcp/server.h"

#include <fmt/core.h>

#include "api/catalog.h"
#include "api/web.h"
#include "base/undo.h"
#include "base/version.h"
#include "frontends/mcp/elicitation.h"
#include "frontends/mcp/result_size.h"

namespace paddock::mcp {
namespace {

constexpr std::size_t max_batch = 100;

json::object server_info() { return {{"name", "paddock"}, {"version", paddock_version}}; }

// Versions are dates, so they compare as text.
std::string_view version_of(const Context& context, const Request& request) {
  if (request.modern) return modern_version;
  const auto* headers = context.headers;
  return (headers != nullptr ? headers->find("MCP-Protocol-Version") : std::nullopt)
      .value_or(context.session->version);
}

Answer result_answer(const Request& request, json::object result) {
  if (request.modern) {
    result.emplace("resultType", "complete");
    result["_meta"].emplace_object()["io.modelcontextprotocol/serverInfo"] = server_info();
  }
  json::object message{{"jsonrpc", "2.0"}, {"id", request.id}};
  message["result"] = std::move(result);
  return {200, std::move(message)};
}

json::object cacheable(json::object result) {
  result["ttlMs"] = 60'000;
  result["cacheScope"] = "private";
  return result;
}

json::object introduction(const Context& context) {
  json::object result{{"instructions", context.toolset->instructions}};
  result["capabilities"].emplace_object()["tools"].emplace_object();
  return result;
}

json::object initialize(const Context& context, const Request& request) {
  const auto wanted = string_of(member(request.params, "protocolVersion"));
  context.session->version = is_legacy_version(wanted) ? wanted : legacy_versions[0];
  context.session->elicits = takes_forms(member(request.params, "capabilities"));
  json::object result = introduction(context);
  result["protocolVersion"] = context.session->version;
  result["serverInfo"] = server_info();
  return result;
}

json::object discover(const Context& context) {
  json::object result = introduction(context);
  result["supportedVersions"] = supported_versions();
  return cacheable(std::move(result));
}

Answer list_tools(const Context& context, const Request& request) {
  if (!member(request.params, "cursor").is_null()) {
    return error_answer(200, request.id, rpc_error::invalid_params,
                        "There is only one page of tools.");
  }
  const auto version = version_of(context, request);
  json::object result;
  json::array& tools = result["tools"].emplace_array();
  for (const Tool& tool : context.toolset->tools) {
    json::object entry{{"name", tool.name},
                       {"description", tool.description},
                       {"inputSchema", tool.input_schema()}};
    if (version >= "2025-03-26") entry["annotations"] = tool.annotations();
    if (version >= "2025-06-18") entry["title"] = tool.title;
    tools.emplace_back(std::move(entry));
  }
  return result_answer(request, request.modern ? cacheable(std::move(result)) : std::move(result));
}

// Tells a client that asked for progress that its call lives. Some then reset their timeout.
class Progress {
 public:
  Progress(const Context& context, const Request& request)
      : context_(context),
        token_(member(member(request.params, "_meta"), "progressToken")),
        with_text_(version_of(context, request) >= "2025-03-26") {
    if (token_.is_string() || token_.is_int64()) beat_in(1s);
  }

  void stop() { heartbeat_.reset(); }

  Task<> on_event(wire::Event event) {
    if (event.kind == "progress" && heartbeat_) send(one_line(event.bytes.data, 200));
    co_return;
  }

 private:
  void beat_in(Clock::duration delay) {
    heartbeat_.emplace(after(delay), [this] {
      send(fmt::format("running for {} s", milliseconds_since(start_) / 1000));
      beat_in(5s);
    });
  }

  void send(std::string_view text) {
    json::object params{{"progressToken", token_}, {"progress", ++count_}};
    if (with_text_) params["message"] = text;
    context_.notify(
        json::object{{"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", params}});
  }

  const Context& context_;
  json::value token_;
  bool with_text_;
  Clock::time_point start_ = Clock::now();
  std::int64_t count_ = 0;
  std::optional<Alarm> heartbeat_;
};

Task<Result<json::value>> perform(const Context& context, const Tool& tool, Invocation call,
                                  Observer observer) {
  if (tool.implicit_sandbox) {
    const json::object wanted{{"sandbox", context.sandbox},
                              {"idle_timeout_seconds", turn_gap / 1s}};
    CO_RETURN_IF_ERROR(
        co_await context.invoke(operation_named("sandbox_ensure"), wanted, {observer.stop}));
    call.arguments.as_object()["sandbox"] = context.sandbox;
  }
  co_return co_await context.invoke(*call.operation, std::move(call.arguments),
                                    std::move(observer));
}

// Enough to know it by.
std::string call_in_words(const Tool& tool, const json::value& arguments) {
  for (const char* key : {"command", "code", "argv", "commands", "tool", "name", "path"}) {
    const json::value& value = member(arguments, key);
    if (!value.is_null())
      return fmt::format("{} {}", tool.name,
                         quote(value.is_string() ? text_in(arguments, key) : to_text(value)));
  }
  return std::string(tool.name);
}

// One who asks for a size gets it, and so does a program.
std::size_t result_limit(const Context& context, const Invocation& call, std::string_view sandbox) {
  if (context.toolset->for_programs || !member(call.arguments, "max_output_bytes").is_null() ||
      !member(call.arguments, "length").is_null())
    return 0;
  return default_result_bytes -
         (context.abandoned->has_news(sandbox) ? AbandonedCalls::max_news_bytes : 0);
}

Task<Answer> call_tool(const Context& context, Request request) {
  const auto name = string_of(member(request.params, "name"));
  const Tool* tool = context.toolset->find(name);
  if (tool == nullptr) {
    Names names;
    for (const Tool& known : context.toolset->tools) names.push_back(known.name);
    co_return error_answer(
        200, request.id, rpc_error::invalid_params,
        fmt::format("There is no tool {}. {}", quote(name), suggest(name, names)));
  }
  auto call = plan_call(*tool, std::move(request.params.get_object()["arguments"]));
  if (!call) co_return result_answer(request, word_result(*tool, {}, call.error(), {}));

  const std::string sandbox =
      tool->implicit_sandbox ? context.sandbox : text_in(call->arguments, "sandbox");
  const std::stop_source cancel;
  Progress progress(context, request);
  std::shared_ptr<AbandonedCalls::Entry> abandoned;
  const auto on_cancel = [&, start = Clock::now(), words = call_in_words(*tool, call->arguments),
                          does_work = call->operation->info.effect >
                                      Effect::fetches](std::string_view reason) {
    if (abandoned || cancel.stop_requested()) return;
    progress.stop();
    if (does_work && is_timeout(reason, Clock::now() - start)) {
      abandoned = context.abandoned->add(sandbox, words);
    } else {
      cancel.request_stop();
    }
  };
  const auto entry = context.session->in_flight.emplace(to_text(request.id), on_cancel);
  const Undo finish([&] { context.session->in_flight.erase(entry); });

  Presentation presentation{.structured = version_of(context, request) >= "2025-06-18",
                            .limit = result_limit(context, *call, sandbox)};
  const Observer observer{.stop = cancel.get_token(),
                          .on_event = std::bind_front(&Progress::on_event, &progress),
                          .result_limit = tool->cuts_texts ? 0 : presentation.limit};
  const bool may_ask =
      std::ranges::count(call->operation->results, "confirmation", &Field::name) > 0;
  const Invocation again = may_ask ? *call : Invocation{.asked = call->asked};
  auto outcome = co_await perform(context, *tool, std::move(*call), observer);
  while (may_ask && outcome && member(*outcome, "confirmation").is_object()) {
    if (auto question = question_for(request, *outcome))
      co_return result_answer(request, std::move(*question));
    const auto settled = co_await confirm(context, request, *outcome, observer.stop);
    if (settled) {
      outcome = co_await perform(context, *tool, again, observer);
    } else {
      outcome = settled.error();
    }
  }
  if (cancel.stop_requested()) co_return Answer{};
  if (abandoned) {
    const json::array blocks =
        items_in(word_result(*tool, again.asked, outcome, presentation), "content");
    abandoned->result = blocks.empty() ? "" : text_in(blocks[0], "text");
    co_return Answer{};
  }
  presentation.earlier_calls = context.abandoned->take_news(sandbox);
  co_return result_answer(request, word_result(*tool, again.asked, outcome, presentation));
}

Task<Answer> answer_one(const Context& context, json::value message, bool in_batch) {
  take_response(*context.session, message);
  auto request = read_request(std::move(message), context.headers);
  if (!request) co_return request.error();
  if (in_batch && request->modern) {
    co_return error_answer(400, request->id, rpc_error::invalid_request,
                           "This version has no batches.");
  }

  const std::string& method = request->method;
  if (request->id.is_null()) {
    if (method == "notifications/cancelled") {
      const auto found =
          context.session->in_flight.find(to_text(member(request->params, "requestId")));
      if (found != context.session->in_flight.end())
        found->second(string_of(member(request->params, "reason")));
    }
    co_return Answer{};
  }
  if (method == "tools/call") co_return co_await call_tool(context, std::move(*request));
  if (method == "tools/list") co_return list_tools(context, *request);
  if (request->modern) {
    if (method == "server/discover") co_return result_answer(*request, discover(context));
  } else {
    if (method == "initialize") co_return result_answer(*request, initialize(context, *request));
    if (method == "ping") co_return result_answer(*request, {});
  }
  // To a legacy client, 404 would mean that its session is gone.
  co_return error_answer(request->modern ? 404 : 200, request->id, rpc_error::no_such_method,
                         "There is no method " + quote(method) + ".");
}

}  // namespace

Task<Answer> answer(Context context, json::value message) {
  if (!message.is_array()) co_return co_await answer_one(context, std::move(message), false);

  if (message.get_array().empty() || message.get_array().size() > max_batch) {
    co_return error_answer(400, nullptr, rpc_error::invalid_request,
                           fmt::format("A batch holds 1 to {} messages.", max_batch));
  }
  json::array answers;
  for (auto& item : message.get_array()) {
    Answer one = co_await answer_one(context, std::move(item), true);
    if (one.http_status == 400 && answers.empty()) co_return one;
    if (!one.message.is_null()) answers.push_back(std::move(one.message));
  }
  co_return answers.empty() ? Answer{} : Answer{200, std::move(answers)};
}

Answer parse_error(const Error& error) {
  const bool oversized = error.code == Code::too_large;
  return error_answer(http_status(error.code), nullptr,
                      oversized ? rpc_error::invalid_request : rpc_error::parse, error.text());
}

}  // namespace paddock::mcp
