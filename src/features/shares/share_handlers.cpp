#include "features/shares/share_handlers.h"

#include "api/shares.h"

namespace paddock {
namespace {

class ShareHandlers {
 public:
  ShareHandlers(Sandboxes& sandboxes, Shares& shares) : sandboxes_(sandboxes), shares_(shares) {}

  Task<Result<api::SharePort::Reply>> run(Call& call, api::SharePort args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    if (args.close) {
      const auto closed = co_await shares_.close(*sandbox, args.port);
      if (!closed) co_return closed.error();
      co_return api::SharePort::Reply{.port = args.port, .closed = *closed};
    }
    std::optional<ShareAccess> access;
    if (args.access == "public") access = ShareAccess::public_to_all;
    if (args.access == "private") access = ShareAccess::private_to_workspace;
    const auto share = co_await shares_.open(*sandbox, args.port, access);
    if (!share) co_return share.error();
    co_return api::SharePort::Reply{
        args.port, shares_.addresses().of(share->label).text(),
        share->is_private ? "private" : "public",
        share->is_private ? shares_.sign_in_url(*share, call.caller) : ""};
  }

 private:
  Sandboxes& sandboxes_;
  Shares& shares_;
};

}  // namespace

void register_share_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Shares& shares) {
  dispatcher.add(api::ShareOperations{}, ShareHandlers(sandboxes, shares));
}

}  // namespace paddock
