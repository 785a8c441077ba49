#pragma once

#include "cli/subcommand.h"
#include "net/url.h"

namespace paddock::cli {

// Where a browser on this machine comes back to after a sign-in.
class Loopback {
 public:
  // On the port in --port, or any.
  static Result<Loopback> listen(const ParsedArgs& args);

  [[nodiscard]] std::uint16_t port() const { return port_; }
  // Shows the URL, opens it if there is a browser, and gives what the browser brings back.
  [[nodiscard]] Task<Result<Target>> visit(std::string url) const;

 private:
  struct Arrival;

  std::uint16_t port_ = 0;
  std::shared_ptr<Arrival> arrival_;
};

}  // namespace paddock::cli
