#pragma once

#include "wire/guest_protocol.h"

// The part of the guest protocol that is about kernels, which run cells of code.
namespace paddock::wire {

inline constexpr std::int64_t max_cell_reply_bytes = 20 * mib;
// The guest puts the kernel's source into this variable.
inline constexpr auto kernel_variable = "PADDOCK_KERNEL";

// A kernel with its variables.
struct Context {
  std::string id;
  std::string language;
  std::string cwd;
  std::string user;

  template <class View>
  static void describe(Fields<View>& fields) {
    fields.required("id", &Context::id, "A language's default context has that language's name.")
        .max_bytes(64);
    fields.required("language", &Context::language, "Of its cells.").max_bytes(64);
    fields.optional("cwd", &Context::cwd, "Where it began, if not where commands run.")
        .max_bytes(4 * kib);
    fields.optional("user", &Context::user, "Whom it runs as, if not as commands do.")
        .max_bytes(200);
  }
};

// Runs a cell in the default context of Python, once those before it have ended. Like a job, it
// runs on if the channel closes.
struct RunCell {
  static constexpr std::string_view method = "python.run";
  std::string id;
  RunJob kernel;  // How to start one, if none runs.
  Bytes request;  // A line for the kernel.
  std::int64_t timeout_ms = 0;
  bool reset = false;

  struct Reply {
    // With the cell's output. Its exit code is that of the kernel if that has ended, or else 0.
    JobReport report;
    Bytes reply;  // The kernel's line. Empty if it has ended.

    static void describe(Fields<Reply>& fields) {
      fields.required("report", &Reply::report);
      fields.required("reply", &Reply::reply);
    }
  };

  template <class Request>
  static void describe(Fields<Request>& fields) {
    fields.required("id", &RunCell::id);
    fields.required("kernel", &RunCell::kernel);
    fields.required("request", &RunCell::request);
    fields.required("timeout_ms", &RunCell::timeout_ms);
    fields.optional("reset", &RunCell::reset);
  }
};

// The same in any context, which is made if it is missing. It sends a "started" event with the
// cell's number, and then "stdout", "stderr" and "output" events. The last kind is JSON from the
// kernel. With an empty request it only starts the kernel.
struct RunCellIn : RunCell {
  static constexpr std::string_view method = "context.run";
  Context context;
  std::string driver;  // Which of the guest's kernels it is.

  static void describe(Fields<RunCellIn>& fields) {
    RunCell::describe(fields);
    fields.required("context", &RunCellIn::context);
    fields.required("driver", &RunCellIn::driver).one_of({"python", "node", "bash", "jupyter"});
  }
};

struct ListContexts {
  static constexpr std::string_view method = "context.list";
  using Reply = std::vector<Context>;
  static void describe(Fields<ListContexts>& /*fields*/) {}
};

// Ends its kernel. One that is missing is no error.
struct RemoveContext {
  static constexpr std::string_view method = "context.remove";
  using Reply = Empty;
  std::string id;

  static void describe(Fields<RemoveContext>& fields) { fields.required("id", &RemoveContext::id); }
};

// Ends the cell as its timeout would, if it is still running.
struct InterruptCell {
  static constexpr std::string_view method = "python.interrupt";
  using Reply = Empty;
  std::string id;

  static void describe(Fields<InterruptCell>& fields) { fields.required("id", &InterruptCell::id); }
};

}  // namespace paddock::wire
