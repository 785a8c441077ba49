#pragma once

#include "archive/packer.h"
#include "base/workers.h"
#include "wire/rpc.h"

namespace paddock {

// As a tar archive, in "data" events. `workers` do the reading.
inline Task<Result<>> send_tree(Result<TreeItems> items, Workers& workers, wire::EventSink sink,
                                std::stop_token stop) {
  if (!items) co_return items.error();
  Packer packer(std::move(*items));
  while (!stop.stop_requested()) {
    auto piece = co_await workers.run([&] { return packer.next(); });
    if (!piece) co_return piece.error();
    if (piece->empty()) co_return Result<>();
    co_await sink({"data", {std::move(*piece)}});
  }
  co_return call_cancelled();
}

}  // namespace paddock
