#include "features/audit/audit_handlers.h"

#include "api/audit.h"

namespace paddock {
namespace {

class AuditHandlers {
 public:
  explicit AuditHandlers(Audit& audit) : audit_(audit) {}

  Task<Result<api::ListAudit::Reply>> run(Call& call, api::ListAudit args) const {
    auto page =
        co_await audit_.list(call.caller, args.person, args.action, args.limit, args.cursor);
    if (!page) co_return page.error();
    co_return api::ListAudit::Reply{std::move(*page)};
  }

 private:
  Audit& audit_;
};

}  // namespace

void register_audit_handlers(Dispatcher& dispatcher, Audit& audit) {
  dispatcher.add(api::AuditOperations{}, AuditHandlers(audit));
}

}  // namespace paddock
