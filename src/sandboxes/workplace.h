#pragma once

// Every way into a sandbox acts as the same user, in the same folder.

#include "os/passwd.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// Root acts in the workspace, without the profile's workdir.
enum class ActAs : std::uint8_t { profile_user, root };

class Workplace {
 public:
  // Wakes the sandbox, and gives its set-up a while to make the profile's user and workdir.
  static Task<Result<Workplace>> enter(Sandboxes& sandboxes, Caller caller, std::string reference,
                                       std::stop_token stop, ActAs user = ActAs::profile_user,
                                       IfStopped if_stopped = IfStopped::refuse);

  [[nodiscard]] const SandboxHandle& handle() const { return handle_; }
  // Empty for root.
  [[nodiscard]] const std::string& user() const { return user_; }

  // From now on a relative path, and ~, start at that user's home.
  Task<Result<>> use_home_of(std::string user);

  // A relative path starts where commands run, and ~ at the user's home.
  [[nodiscard]] Task<Result<std::string>> absolute(std::string path) const;

 private:
  explicit Workplace(SandboxHandle handle) : handle_(std::move(handle)) {}

  SandboxHandle handle_;
  std::string user_;
  std::string workdir_;
  std::string home_;
};

// An absolute path in a sandbox. A relative one starts at `folder`, by default the workspace.
Result<std::string> sandbox_path(const std::string& path, const std::string& folder = {},
                                 const std::string& home = "/root");

// For an absolute path, under either of the workspace's names.
inline bool is_in_workspace(const std::string& path) {
  return (path + "/").starts_with("/workspace/") || (path + "/").starts_with("/work/");
}

// The user's entry in the sandbox's /etc/passwd, without their further groups.
Task<Result<Account>> account_in(const SandboxHandle& handle, std::string user);

}  // namespace paddock
