#include "operations/masking.h"

#include "operations/services.h"
#include "wire/masker.h"

namespace paddock {
namespace {

using Secrets = std::vector<std::string>;

void mask_all(json::value& value, const Secrets& secrets) {
  if (auto* object = value.if_object()) {
    for (auto& entry : *object) mask_all(entry.value(), secrets);
  } else if (auto* array = value.if_array()) {
    for (auto& item : *array) mask_all(item, secrets);
  } else if (value.is_string()) {
    std::string text(string_of(value));
    wire::mask(text, secrets);
    value = text;
  }
}

// Nothing is held back, since that would tell a caller whether a guess begins a secret. So of a
// value that lies across events only the last part is masked. One that a job has leased, its guest
// masks whole.
struct Streams {
  wire::EventSink sink;
  Secrets secrets;
  StringMap sent;  // The end of each stream so far.

  Task<> pass(wire::Event event) {
    if (event.kind == "stdout" || event.kind == "stderr") {
      std::string& before = sent[event.kind];
      std::string text = before + event.bytes.data;
      const std::size_t start = before.size();
      before = text.substr(
          text.size() -
          std::min(text.size(), std::ranges::max(secrets, {}, &std::string::size).size()));
      wire::mask(text, secrets);
      event.bytes.data = text.substr(start);
    }
    co_await sink(std::move(event));
  }
};

}  // namespace

Task<Result<json::value>> run_masked(const Operation& operation, Call& call, json::value arguments,
                                     Secrets secrets) {
  Streams streams{call.on_event, std::move(secrets)};
  if (call.on_event && !streams.secrets.empty())
    call.on_event = std::bind_front(&Streams::pass, &streams);
  auto outcome = co_await operation.run(call, std::move(arguments));

  // The call itself may have obtained one.
  secrets = call.services.vault.values(call.caller.workspace);
  if (secrets.empty()) co_return outcome;
  if (outcome) {
    mask_all(*outcome, secrets);
  } else {
    wire::mask(outcome.error().cause, secrets);
    wire::mask(outcome.error().remedy, secrets);
  }
  co_return outcome;
}

}  // namespace paddock
