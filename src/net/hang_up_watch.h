#pragma once

#include <stop_token>

#include "base/loop.h"
#include "net/http_server.h"

namespace paddock::http {

// Tells when the client has hung up.
class HangUpWatch {
 public:
  explicit HangUpWatch(const Exchange& exchange) : exchange_(exchange) { look_later(); }

  [[nodiscard]] std::stop_token token() const { return gone_.get_token(); }

 private:
  void look_later() {
    alarm_.emplace(after(250ms), [this] {
      if (exchange_.peer_gone()) {
        gone_.request_stop();
      } else {
        look_later();
      }
    });
  }

  const Exchange& exchange_;
  std::stop_source gone_;
  std::optional<Alarm> alarm_;
};

}  // namespace paddock::http
