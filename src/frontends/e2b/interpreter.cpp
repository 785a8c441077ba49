#include "frontends/e2b/interpreter.h"

#include "base/utf8.h"
#include "frontends/e2b/responses.h"
#include "frontends/e2b/routes.h"
#include "frontends/e2b/settings.h"
#include "net/hang_up_watch.h"

namespace paddock::e2b {
namespace {

std::string line(const json::object& fields) { return to_text(fields) + "\n"; }

std::string error_line(std::string_view name, std::string_view value) {
  return line({{"type", "error"}, {"name", name}, {"value", value}, {"traceback", ""}});
}

std::string_view without_quotes(std::string_view text) {
  const bool has_them =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
  return has_them ? text.substr(1, text.size() - 2) : text;
}

// Turns a cell's events into the lines of its stream.
struct CellEvents {
  Task<> pass(wire::Event event) {
    if (event.kind == "started") {
      co_await out.send(line({{"type", "number_of_executions"},
                              {"execution_count", parse_integer(event.bytes.data).value_or(0)}}));
    } else if (event.kind == "output") {
      if (const auto output = decode_text<api::CodeOutput>(event.bytes.data))
        co_await out.send(line(line_of(*output)));
    } else if (event.kind == "stdout" || event.kind == "stderr") {
      // The rest of a character may be yet to come.
      std::string& waiting = unsent[event.kind];
      waiting += event.bytes.data;
      const std::string text(without_partial_end(waiting));
      waiting.erase(0, text.size());
      if (text.empty()) co_return;
      co_await out.send(line({{"type", event.kind},
                              {"text", repair_utf8(text)},
                              {"timestamp", format_exact_time(unix_ms())}}));
    }
  }

  StreamedResponse& out;
  StringMap unsent;
};

// In E2B's own images a kernel is root's, and begins in the user's home.
json::object new_context(const Visit& visit, const json::value& body) {
  const Defaults defaults = defaults_of(visit.services.sandboxes.profiles, visit.record());
  std::string cwd = text_in(body, "cwd");
  if (cwd.empty()) cwd = defaults.workdir.empty() ? "/home/user" : defaults.workdir;
  return {{"sandbox", visit.record().id},
          {"language", member(body, "language")},
          {"cwd", cwd},
          {"user", defaults.is_plain ? "" : "root"}};
}

json::object context_view(const Visit& visit, const json::value& context) {
  const json::value& cwd = member(context, "cwd");
  return {{"id", member(context, "id")},
          {"language", member(context, "language")},
          {"cwd", cwd.is_string() ? cwd : new_context(visit, {})["cwd"]}};
}

// The SDKs take any 404 for a missing context.
Error as_bad_start(Error error) {
  if (error.code == Code::conflict || error.cause.starts_with("cannot work in"))
    error.code = Code::invalid_argument;
  return error;
}

// It fails only while nothing has been answered.
Task<Result<>> execute(Visit& visit, json::value body) {
  json::object arguments = new_context(visit, body);
  arguments.insert({{"code", member(body, "code")},
                    {"context", member(body, "context_id")},
                    {"env", member(body, "env_vars")},
                    {"timeout_seconds", longest_timeout}});  // The client has its own.
  StreamedResponse out(visit.exchange,
                       {"application/x-ndjson", line({{"type", "keepalive"}}), 5s, true});
  CellEvents events{out};
  const http::HangUpWatch watch(visit.exchange);
  const Observer observer{.stop = watch.token(),
                          .on_event = std::bind_front(&CellEvents::pass, &events)};
  const auto ran =
      co_await out.keep_alive_during(visit.call("code_run", std::move(arguments), observer));
  if (!ran && !visit.exchange.streaming()) co_return as_bad_start(ran.error());
  if (!ran && co_await has_left(visit.sandbox)) {
    visit.exchange.abort();
    co_return Result<>();
  }

  std::string last;
  if (!ran) last = error_line("SandboxError", ran.error().text());
  if (ran && member(*ran, "restarted") == true)
    last = error_line("KernelDied", text_in(*ran, "note"));
  co_await out.end(last + line({{"type", "end_of_execution"}}));
  co_return Result<>();
}

Task<Result<json::value>> manage_contexts(Visit& visit, json::value body) {
  const Strings& path = visit.exchange.target().segments;
  const std::string& method = visit.exchange.method();
  json::object arguments{{"sandbox", visit.record().id}};
  if (path.size() == 1 && method == "GET") {
    const auto listed = co_await visit.call("context_list", std::move(arguments));
    if (!listed) co_return listed;
    json::array contexts;
    for (const auto& context : items_in(*listed, "contexts"))
      contexts.push_back(context_view(visit, context));
    co_return contexts;
  }
  Result<json::value> context = not_offered("that route of the code interpreter", {});
  if (path.size() > 1) arguments["context"] = path[1];
  if (path.size() == 1 && method == "POST")
    context = co_await visit.call("context_create", new_context(visit, body));
  if (path.size() == 2 && method == "DELETE")
    context = co_await visit.call("context_delete", arguments);
  if (path.size() == 3 && method == "POST" && path[2] == "restart")
    context = co_await visit.call("context_restart", arguments);
  if (!context) co_return as_bad_start(context.error());
  co_return context_view(visit, *context);
}

Task<Result<>> answer(Visit& visit) {
  const auto body = co_await read_json(visit.exchange);
  if (!body) co_return body.error();
  const Strings& path = visit.exchange.target().segments;
  if (path == Strings{"execute"} && visit.exchange.method() == "POST")
    co_return co_await execute(visit, *body);
  if (path.empty() || path[0] != "contexts")
    co_return not_offered("that route of the code interpreter", {});
  const auto outcome = co_await manage_contexts(visit, *body);
  if (!outcome) co_return outcome.error();
  co_await visit.exchange.respond(http::json_response(200, *outcome));
  co_return Result<>();
}

}  // namespace

json::object line_of(const api::CodeOutput& output) {
  if (output.kind == "error")
    return {{"type", "error"},
            {"name", output.name},
            {"value", output.value},
            {"traceback", output.traceback}};
  static const StringMap keys{
      {"text/plain", "text"},        {"text/html", "html"},
      {"text/markdown", "markdown"}, {"image/svg+xml", "svg"},
      {"image/png", "png"},          {"image/jpeg", "jpeg"},
      {"application/pdf", "pdf"},    {"text/latex", "latex"},
      {"application/json", "json"},  {"application/javascript", "javascript"},
      {api::columns_type, "data"},   {api::chart_type, "chart"}};
  json::object result{{"type", "result"}, {"is_main_result", output.kind == "value"}};
  json::object extra;
  for (const auto& form : output.data) {
    const auto known = keys.find(form.key());
    (known == keys.end() ? extra[form.key()] : result[known->second]) = form.value();
  }
  if (result.contains("text"))
    result["text"] = std::string(without_quotes(string_of(result["text"])));
  if (!extra.empty()) result["extra"] = std::move(extra);
  return result;
}

Task<> serve_interpreter(Visit& visit) {
  const auto answered = co_await answer(visit);
  if (answered) co_return;
  if (co_await has_left(visit.sandbox))
    co_return co_await visit.exchange.respond(sandbox_not_found(""));
  co_await visit.exchange.respond(
      http::text_response(answered.error(), is_not_offered(answered.error()) ? 501 : 0));
}

}  // namespace paddock::e2b
