#pragma once

#include <map>
#include <memory>

#include "wire/file_details_protocol.h"
#include "wire/rpc.h"

namespace paddock::guest {

// Folders whose changes are collected until someone reads them.
class Watches {
 public:
  Result<Empty> start(const wire::StartWatch& request);
  Task<Result<std::vector<wire::FileEvent>>> read(wire::ReadWatch request, wire::Incoming& call);
  Result<Empty> end(const std::string& id);

 private:
  class Watch;

  std::map<std::string, std::shared_ptr<Watch>> by_id_;
};

}  // namespace paddock::guest
