#include "features/history/payloads.h"

#include "base/ids.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

constexpr std::string_view payload_prefix = "blob:";

}  // namespace

Task<Result<Payload>> Payloads::add(Caller caller, Payload payload) {
  payload.id = std::string(payload_prefix) + "blob-" + sha256(random_text(20)).substr(0, 12);
  const Store::Statement insert{
      "INSERT INTO skills (workspace, kind, id, skill_key, record) VALUES (?, 'payload', ?, '', ?)",
      {caller.workspace, payload.id, to_text(encode(payload))}};
  CO_RETURN_IF_ERROR(co_await store_.change({insert}));
  co_return payload;
}

Task<Result<Payload>> Payloads::find(Caller caller, std::string reference) {
  if (!reference.starts_with(payload_prefix))
    co_return Error{Code::invalid_argument, quote(reference) + " is not a payload_ref",
                    "One begins with blob:."};
  const Store::Statement select{
      "SELECT record FROM skills WHERE workspace = ? AND kind = 'payload' AND id = ?",
      {caller.workspace, reference}};
  const auto rows = co_await store_.query(select);
  if (!rows) co_return rows.error();
  if (rows->empty())
    co_return Error{Code::not_found, "there is no payload " + quote(reference),
                    "Check the id against the list."};
  co_return decode_text<Payload>(rows->at(0).at(0));
}

}  // namespace paddock
