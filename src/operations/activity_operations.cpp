// What agents are doing now.

#include "base/codecs.h"
#include "operations/catalog.h"
#include "operations/job_view.h"
#include "operations/masking.h"
#include "operations/services.h"
#include "wire/masker.h"

namespace paddock {
namespace {

std::string gist_of(const json::object& arguments) {
  for (const auto key :
       split("command argv code commands path query url tool action port name", ' ')) {
    if (const json::value* value = arguments.if_contains(key))
      return one_line(value->is_string() ? std::string(string_of(*value)) : to_text(*value), 200);
  }
  return "";
}

struct CallView {
  std::string id;
  std::string operation;
  std::string person;
  std::string sandbox;
  std::string gist;
  std::string started_at;
  std::int64_t duration_ms = 0;
  std::string outcome;

  template <class View>
  static void describe(Fields<View>& fields) {
    fields.required("id", &CallView::id, "Its call_ id.");
    fields.required("operation", &CallView::operation, "What the tool or route does.");
    fields.required("person", &CallView::person, "Who made it.");
    fields.optional("sandbox", &CallView::sandbox, "As the caller named it.");
    fields.optional("gist", &CallView::gist, "Its main argument, on one line.");
    fields.required("started_at", &CallView::started_at, "In RFC 3339.");
    fields.required("duration_ms", &CallView::duration_ms, "How long it ran, or has run.");
    fields.optional("outcome", &CallView::outcome, "As in the audit. Absent while it runs.");
  }

  static CallView of(const WatchedCall& call) {
    return {call.id,
            call.operation,
            call.caller.person,
            call.sandbox,
            gist_of(call.arguments),
            format_time(call.started_unix_ms),
            call.outcome.empty() ? unix_ms() - call.started_unix_ms : call.duration_ms,
            call.outcome};
  }
};

struct ListActivity {
  static constexpr OperationInfo info{
      .name = "activity_list",
      .summary =
          "List the latest calls, of up to 500: your own, or for an administrator the workspace's.",
      .route = "GET /v1/activity",
      .watched = false};
  std::int64_t since = 0;
  std::int64_t wait_seconds = 0;

  struct Reply {
    std::vector<CallView> calls;
    std::int64_t next_since = 0;

    static void describe(Fields<Reply>& fields) {
      fields.required("calls", &Reply::calls,
                      "Oldest first, each as activity_get gives it, but without its content.");
      fields.required("next_since", &Reply::next_since, "Pass this as since.");
    }
  };

  static void describe(Fields<ListActivity>& fields) {
    fields.optional("since", &ListActivity::since, "Only those that began or ended after this.");
    fields.optional("wait_seconds", &ListActivity::wait_seconds, "How long to wait for one.")
        .range(0, 50);
  }

  static Task<Result<Reply>> run(Call& call, ListActivity args) {
    const auto calls = co_await call.services.activity.since(
        call.caller, args.since, after(std::chrono::seconds(args.wait_seconds)));
    if (auto live = call.services.accounts.revocation(call.caller); !live) co_return live.error();
    Reply reply{.next_since = args.since};
    for (const auto& one : calls) {
      reply.calls.push_back(CallView::of(*one));
      reply.next_since = std::max(reply.next_since, one->revision);
    }
    co_return reply;
  }
};

struct GetActivity {
  static constexpr OperationInfo info{
      .name = "activity_get",
      .summary = "Get one of the latest calls. Each text is cut after 16 KiB.",
      .route = "GET /v1/activity/{id}",
      .watched = false};
  std::string id;

  struct Reply : CallView {
    json::object arguments;
    json::object result;
    std::vector<Picture> images;

    static void describe(Fields<Reply>& fields) {
      CallView::describe(fields);
      fields.required("arguments", &Reply::arguments, "Without variables and standard input.");
      fields.optional("result", &Reply::result,
                      "Or an object with error. While a command or a cell runs, its stdout and "
                      "stderr so far.");
      fields.optional("images", &Reply::images, "Each with mime_type, and data in base64.");
    }
  };

  static void describe(Fields<GetActivity>& fields) {
    fields.required("id", &GetActivity::id, "Its call_ id.").max_bytes(200);
  }

  static Task<Result<Reply>> run(Call& call, GetActivity args) {
    const auto found = call.services.activity.find(call.caller, args.id);
    if (!found) co_return found.error();
    const WatchedCall& watched = **found;
    Reply reply{CallView::of(watched), watched.arguments, watched.result, watched.images};
    const auto sandbox = call.sandboxes.registry.find(watched.caller, watched.sandbox);
    if (const auto guest = watched.guest.lock(); guest && sandbox) {
      // As its result will be.
      call.mask.add([secrets = call.services.leases.given_to((*sandbox)->record, watched.caller)] {
        return secrets;
      });
      const wire::ReadJob ends{.id = watched.job, .max_bytes = 16 * kib};
      if (auto report = co_await wire::call(guest->open(), ends, {.deadline = after(5s)})) {
        call.mask.apply(*report);
        const JobView view = whole_view(*report, ends.max_bytes);
        reply.result = {{"stdout", view.out}, {"stderr", view.err}};
      }
    }
    co_return reply;
  }
};

struct ListDials : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_network",
      .summary =
          "List the last 200 places that a sandbox has dialled since the gateway started, and "
          "what came of it.",
      .route = "GET /v1/sandboxes/{sandbox}/network",
      .scope = Scope::read_only};

  struct Reply {
    std::vector<Dialled> destinations;

    static void describe(Fields<Reply>& fields) {
      fields.required("destinations", &Reply::destinations,
                      "The latest first, each with address, outcome (connected, blocked or "
                      "failed), count, last_at and maybe reason.");
    }
  };

  static Task<Result<Reply>> run(Call& call, ListDials args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    co_return Reply{(*sandbox)->destinations};
  }
};

}  // namespace

std::vector<Operation> activity_operations() {
  return {declare<ListActivity>(), declare<GetActivity>(), declare<ListDials>()};
}

}  // namespace paddock
