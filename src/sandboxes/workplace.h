#pragma once

// Every way into a sandbox acts as the same user, in the same folder.

#include "base/passwd.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

class Workplace {
 public:
  // Wakes the sandbox, and gives its set-up a while to make the profile's user and workdir. With
  // `host` it is root in the workspace instead.
  static Task<Result<Workplace>> enter(Sandboxes& sandboxes, Caller caller, std::string reference,
                                       std::stop_token stop, bool host,
                                       bool even_if_stopped = false);

  [[nodiscard]] const Visit& visit() const { return visit_; }
  // Empty for root.
  [[nodiscard]] const std::string& user() const { return user_; }

  // A relative path starts where commands run, and ~ at the user's home.
  [[nodiscard]] Task<Result<std::string>> absolute(std::string path) const;

 private:
  explicit Workplace(Visit visit) : visit_(std::move(visit)) {}

  Visit visit_;
  std::string user_;
  std::string workdir_;
};

// An absolute path in a sandbox. A relative one starts at `folder`, by default the workspace.
Result<std::string> sandbox_path(const std::string& path, const std::string& folder = {},
                                 const std::string& home = "/root");

// For an absolute path, under either of the workspace's names.
inline bool is_in_workspace(const std::string& path) {
  return (path + "/").starts_with("/workspace/") || (path + "/").starts_with("/work/");
}

// The user's entry in the sandbox's /etc/passwd, without their further groups.
Task<Result<Account>> account_in(const Visit& visit, std::string user);

}  // namespace paddock
