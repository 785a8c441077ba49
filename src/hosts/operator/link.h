#pragma once

#include <map>

#include "base/descriptor.h"

namespace paddock {

// One end of the connection between a gateway and its local operator.
struct OperatorLink {
  Fd calls;
  Fd descriptors;
};

Result<std::pair<OperatorLink, OperatorLink>> make_operator_link();

// Passes descriptors, so that a guest's bytes never go through root. Each has a ticket, which the
// reply to a call names.
class DescriptorPassage {
 public:
  explicit DescriptorPassage(Fd socket) : socket_(std::move(socket)) {}

  Task<Result<std::int64_t>> send(int fd);
  // The descriptor was sent before the reply was, so this never waits.
  Result<Fd> claim(std::int64_t ticket);

 private:
  Descriptor socket_;
  std::int64_t last_ticket_ = 0;
  std::map<std::int64_t, Fd> arrived_;
};

}  // namespace paddock
