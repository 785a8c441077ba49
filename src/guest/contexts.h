#pragma once

#include "guest/kernel.h"

namespace paddock::guest {

// The sandbox's kernels, each under the id of its context.
class Contexts {
 public:
  explicit Contexts(Jobs& jobs) : jobs_(jobs) {}

  Task<Result<wire::RunCell::Reply>> run(wire::RunCell request, wire::Incoming& call);
  Task<Result<wire::RunCell::Reply>> run(wire::RunCellIn request, wire::Incoming& call);
  [[nodiscard]] std::vector<wire::Context> list() const;
  Task<Result<Empty>> remove(std::string id);

  void interrupt(const std::string& cell);
  // What the cell with that id has printed so far.
  [[nodiscard]] wire::JobReport peek(const wire::ReadJob& request) const;

 private:
  Task<Result<wire::RunCell::Reply>> run(wire::RunCellIn request, wire::Incoming& call,
                                         Kernel::Events events);

  Jobs& jobs_;
  std::vector<std::shared_ptr<Kernel>> kernels_;  // Oldest first.
};

}  // namespace paddock::guest
