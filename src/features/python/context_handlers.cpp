#include "features/python/context_handlers.h"

#include <fmt/core.h>

#include "api/contexts.h"
#include "features/exec/job_output.h"
#include "features/history/recording.h"
#include "features/python/kernel_requests.h"
#include "sandboxes/execution.h"
#include "sandboxes/workplace.h"

namespace paddock {
namespace {

// Takes a cell's events, and passes them on or keeps them for the reply.
class CellEvents {
 public:
  explicit CellEvents(Call& call) : call_(call) {}

  Task<> take(wire::Event event) {
    if (event.kind == "started") reply.number = parse_integer(event.bytes.data).value_or(0);
    if (event.kind == "output" && !take_output(event.bytes.data)) co_return;
    if (call_.on_event) co_await call_.on_event(std::move(event));
  }

  api::RunCode::Reply reply;
  std::string value;  // As text, for the history.
  std::string traceback;

 private:
  // Parsed, a line of nothing else would take many times its size.
  static constexpr std::ptrdiff_t max_json_commas = 4'000'000;
  static constexpr std::int64_t max_kept_bytes = 32 * mib;

  // Leaves the line masked, and as the field table has it.
  bool take_output(std::string& line) {
    auto parsed = std::ranges::count(line, ',') < max_json_commas ? parse_json(line) : Error{};
    if (parsed) call_.mask.apply(*parsed);
    auto output = parsed ? decode<api::CodeOutput>(*parsed) : parsed.error();
    reply.truncated = reply.truncated || !output;
    if (!output) return false;
    if (output->kind == "value") value = string_of(output->data["text/plain"]);
    if (output->kind == "error") {
      reply.error = one_line(output->name + ": " + output->value, 500);
      traceback = output->traceback;
    }
    kept_bytes_ += std::ssize(line);
    if (call_.on_event) {
      line = to_text(encode(*output));
    } else if (kept_bytes_ <= max_kept_bytes) {
      reply.outputs.push_back(std::move(*output));
    } else {
      reply.truncated = true;
    }
    return true;
  }

  Call& call_;
  std::int64_t kept_bytes_ = 0;
};

// With the default ones of the languages that every built-in image has, even before their first
// use.
Task<Result<std::vector<wire::Context>>> contexts_in(const SandboxHandle& handle) {
  auto contexts = co_await handle.ask(wire::ListContexts{});
  if (!contexts) co_return contexts;
  for (const char* language : {"javascript", "python"}) {
    if (std::ranges::count(*contexts, language, &wire::Context::id) == 0)
      contexts->insert(contexts->begin(), {language, language});
  }
  co_return contexts;
}

Task<Result<wire::Context>> find_context(const SandboxHandle& handle, std::string id) {
  const auto contexts = co_await contexts_in(handle);
  if (!contexts) co_return contexts.error();
  const auto found = std::ranges::find(*contexts, id, &wire::Context::id);
  if (found != contexts->end()) co_return *found;
  co_return Error{Code::not_found, "there is no context " + quote(id),
                  "List them. A boot ends every context."};
}

// As its language's default context.
Task<Result<wire::Context>> plan_context(Workplace& place, api::NewContext args) {
  const std::string language = language_named(args.language);
  if (args.cwd.empty()) co_return wire::Context{language, language, "", args.user};
  if (!args.user.empty() && !args.cwd.starts_with('/'))
    CO_RETURN_IF_ERROR(co_await place.use_home_of(args.user));
  const auto cwd = co_await place.absolute(args.cwd);
  if (!cwd) co_return cwd.error();
  co_return wire::Context{language, language, *cwd, args.user};
}

class ContextHandlers {
 public:
  ContextHandlers(Sandboxes& sandboxes, History& history)
      : sandboxes_(sandboxes), history_(history) {}

  Task<Result<api::RunCode::Reply>> run(Call& call, api::RunCode args) const {
    if (!args.context.empty() && !args.language.empty())
      co_return Error{Code::invalid_argument, "a context has its language already",
                      "Give only one of the two."};
    CO_RETURN_IF_ERROR(check_environment(args.env));
    auto place = co_await Workplace::enter(sandboxes_, call.caller, args.sandbox, call.stop);
    if (!place) co_return place.error();
    const SandboxHandle& handle = place->handle();
    auto finding =
        args.context.empty() ? plan_context(*place, args) : find_context(handle, args.context);
    auto context = co_await std::move(finding);
    if (context && context->cwd.empty() && context->id == context->language) {
      args.language = context->language;
      context = co_await plan_context(*place, args);
    }
    if (!context) co_return context.error();

    auto request =
        rich_cell_request(sandboxes_, handle.sandbox()->record(), *context, args.code, args.env);
    if (!request) co_return request.error();
    request->timeout_ms = 1000 * args.timeout_seconds;
    if (call.watched) call.watched->runs(handle.sandbox()->guest, request->id);
    CellEvents events(call);
    auto ran = co_await ask_kernel(handle, std::move(*request), call.stop,
                                   std::bind_front(&CellEvents::take, &events));
    if (ran) co_await complete(call, handle, std::move(*ran), events.reply);

    api::RunCode::Reply& reply = events.reply;
    const bool is_python = context->language == "python";
    Execution execution{
        {.type = is_python ? "python" : "code",
         .code = args.code,
         .timeout_seconds = unusual_limit(std::min(args.timeout_seconds, max_timeout_seconds)),
         .language = is_python ? "" : context->language}};
    execution.success = ran && reply.error.empty() && !reply.timed_out && !reply.restarted;
    execution.duration_ms = reply.duration_ms;
    execution.output = stacked({reply.out, events.value});
    execution.error = ran ? stacked({reply.err, events.traceback, reply.note}) : ran.error().cause;
    reply.execution_id = co_await record_execution(history_, call, handle.sandbox()->record(), args,
                                                   std::move(execution));
    if (!ran) co_return ran.error();
    co_return std::move(reply);
  }

  Task<Result<wire::Context>> run(Call& call, api::CreateContext args) const {
    auto place = co_await Workplace::enter(sandboxes_, call.caller, args.sandbox, call.stop);
    if (!place) co_return place.error();
    auto context = co_await plan_context(*place, args);
    if (!context) co_return context;
    context->id = "ctx_" + random_text(16);
    co_return co_await start_anew(call, place->handle(), std::move(*context));
  }

  Task<Result<api::ListContexts::Reply>> run(Call& call, api::ListContexts args) const {
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    auto contexts = co_await contexts_in(*handle);
    if (!contexts) co_return contexts.error();
    co_return api::ListContexts::Reply{std::move(*contexts)};
  }

  Task<Result<wire::Context>> run(Call& call, api::RestartContext args) const {
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const auto context = co_await find_context(*handle, args.context);
    if (!context) co_return context;
    if (context->id != context->language) co_return co_await start_anew(call, *handle, *context);
    // A default context begins where its next caller wants it.
    CO_RETURN_IF_ERROR(co_await handle->ask(wire::RemoveContext{context->id}));
    co_return context;
  }

  Task<Result<wire::Context>> run(Call& call, api::DeleteContext args) const {
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const auto context = co_await find_context(*handle, args.context);
    if (context) CO_RETURN_IF_ERROR(co_await handle->ask(wire::RemoveContext{context->id}));
    co_return context;
  }

 private:
  Task<Result<wire::Context>> start_anew(Call& call, const SandboxHandle& handle,
                                         wire::Context context) const {
    auto request = kernel_request(sandboxes_.profiles, handle.sandbox()->record(), context);
    request.reset = true;
    CO_RETURN_IF_ERROR(co_await ask_kernel(handle, std::move(request), call.stop, {}));
    co_return context;
  }

  Task<> complete(Call& call, const SandboxHandle& handle, wire::RunCell::Reply ran,
                  api::RunCode::Reply& reply) const {
    auto report = co_await annotate(sandboxes_, handle.sandbox(), std::move(ran.report));
    call.mask.apply(report);
    JobView view = whole_view(report, wire::max_excerpt_bytes);
    reply.out = std::move(view.out);
    reply.err = std::move(view.err);
    reply.duration_ms = view.duration_ms;
    reply.timed_out = view.timed_out;
    reply.truncated = reply.truncated || view.truncated;
    reply.restarted = ran.reply.data.empty();
    reply.note = std::move(view.note);
  }

  Sandboxes& sandboxes_;
  History& history_;
};

}  // namespace

void register_context_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, History& history) {
  dispatcher.add(api::ContextOperations{}, ContextHandlers(sandboxes, history));
}

}  // namespace paddock
