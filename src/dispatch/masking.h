#pragma once

#include "api/operation.h"
#include "dispatch/call.h"
#include "os/process.h"
#include "wire/guest_protocol.h"

namespace paddock {

// The secrets that one call's reply must not show, and whether it would have. A handler masks what
// comes from a sandbox or a server, and never what the caller sent.
class ReplyMask {
 public:
  // It is asked each time, since a sandbox may be given a secret while the call runs.
  void add(std::function<Strings()> source) { sources_.push_back(std::move(source)); }
  // For a reply that shows single lines of a file: also masks each line of the secrets so far, as
  // it is and as JSON writes it.
  void add_single_lines();
  [[nodiscard]] Strings values() const;
  // How far to read past a cut, so that a secret which lies across it is masked too.
  [[nodiscard]] std::int64_t margin() const;

  void apply(std::string& text);
  void apply(json::value& value);
  void apply(wire::JobReport& report);

  void mark_used() { used_ = true; }
  [[nodiscard]] bool used() const { return used_; }

 private:
  std::vector<std::function<Strings()>> sources_;
  bool used_ = false;
};

// Whether `content` would put stars where `file` has one of the values.
bool overwrites_with_stars(std::string_view file, std::string_view content, const Strings& values);

// Runs an operation with `call.mask` applied to its error and its streamed output. Its reply says
// if anything was masked, or if the arguments look like text that was.
Task<Result<json::value>> run_masked(const Operation& operation, const Handler& handler, Call& call,
                                     json::value arguments);

}  // namespace paddock
