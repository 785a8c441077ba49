#pragma once

#include "wire/guest_protocol.h"

// The part of the guest protocol that is about its Python kernel.
namespace paddock::wire {

inline constexpr std::int64_t max_cell_reply_bytes = 20 * mib;
// The guest puts the kernel's source into this variable.
inline constexpr auto kernel_variable = "PADDOCK_KERNEL";

// Runs a cell once those before it have ended. Like a job, it runs on if the channel closes.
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

  static void describe(Fields<RunCell>& fields) {
    fields.required("id", &RunCell::id);
    fields.required("kernel", &RunCell::kernel);
    fields.required("request", &RunCell::request);
    fields.required("timeout_ms", &RunCell::timeout_ms);
    fields.optional("reset", &RunCell::reset);
  }
};

// Ends the cell as its timeout would, if it is still running.
struct InterruptCell {
  static constexpr std::string_view method = "python.interrupt";
  using Reply = Empty;
  std::string id;

  static void describe(Fields<InterruptCell>& fields) { fields.required("id", &InterruptCell::id); }
};

}  // namespace paddock::wire
