#pragma once

#include <memory>

#include "os/passwd.h"
#include "wire/guest_protocol.h"

namespace paddock::guest {

// Adds a certificate to the system's list, unless it is there or empty.
Result<> trust_authority(const std::string& certificate);

// The files of a lease, which go with it.
class LeaseFolder {
 public:
  static Result<std::unique_ptr<LeaseFolder>> make(const std::string& job, const wire::Lease& lease,
                                                   const std::optional<Account>& owner);

  explicit LeaseFolder(std::string path) : path_(std::move(path)) {}
  LeaseFolder(const LeaseFolder&) = delete;
  LeaseFolder& operator=(const LeaseFolder&) = delete;
  ~LeaseFolder();

 private:
  std::string path_;
};

}  // namespace paddock::guest
