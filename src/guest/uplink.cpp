#include "guest/uplink.h"

namespace paddock::guest {

void Uplink::replace(std::shared_ptr<wire::Mux> mux) {
  if (mux_) mux_->close({Code::unavailable, "the connection to the gateway was replaced", {}});
  mux_ = std::move(mux);
  replaced_.notify();
}

Task<Result<std::shared_ptr<wire::Channel>>> Uplink::open() {
  if (co_await replaced_.wait_until([&] { return mux_ && !mux_->closed(); }, after(15s))) {
    co_return mux_->open();
  }
  co_return Error{Code::unavailable, "there was no network while the gateway was down",
                  "Try again."};
}

}  // namespace paddock::guest
