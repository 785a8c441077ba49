#include "features/lifecycle/idempotency_keys.h"

#include "base/undo.h"
#include "crypto/sha256.h"

namespace paddock {

Task<IdempotencyKeys::Made> IdempotencyKeys::once(Caller caller, std::string key,
                                                  std::string arguments, Maker make) {
  if (key.empty()) co_return co_await make(std::nullopt);
  const IdempotencyKey receipt{sha256(to_text(json::array{caller.workspace, caller.person, key})),
                               sha256(arguments)};
  while (!running_.insert(receipt.key).second) co_await finished_.wait();
  const Undo finish([&] {
    running_.erase(receipt.key);
    finished_.notify();
  });

  std::vector<SandboxPtr> earlier;
  for (const auto& sandbox : registry_.list(caller)) {
    const auto& kept = sandbox->record().idempotency_key;
    if (!kept || kept->key != receipt.key) continue;
    if (kept->arguments != receipt.arguments) {
      co_return Error{Code::conflict,
                      "the idempotency key " + quote(key) + " was used with other arguments",
                      "Use a new key for a new call."};
    }
    earlier.push_back(sandbox);
  }
  if (!earlier.empty()) co_return earlier;
  co_return co_await make(receipt);
}

}  // namespace paddock
