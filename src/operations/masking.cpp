#include "operations/masking.h"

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

struct Streams {
  wire::EventSink sink;
  std::map<std::string, wire::Masker> maskers;

  Task<> pass(wire::Event event) {
    const auto masker = maskers.find(event.kind);
    if (masker != maskers.end()) event.bytes.data = masker->second.pass(event.bytes.data);
    if (!event.bytes.data.empty()) co_await sink(std::move(event));
  }
};

}  // namespace

Task<Result<json::value>> run_masked(const Operation& operation, Call& call, json::value arguments,
                                     Secrets secrets) {
  Streams streams{call.on_event,
                  {{"stdout", wire::Masker(secrets)}, {"stderr", wire::Masker(secrets)}}};
  if (call.on_event) call.on_event = std::bind_front(&Streams::pass, &streams);
  auto outcome = co_await operation.run(call, std::move(arguments));
  for (auto& [kind, masker] : streams.maskers) {
    const wire::Event rest{kind, {masker.finish()}};
    if (!rest.bytes.data.empty()) co_await streams.sink(rest);
  }
  if (outcome) {
    mask_all(*outcome, secrets);
  } else {
    wire::mask(outcome.error().cause, secrets);
    wire::mask(outcome.error().remedy, secrets);
  }
  co_return outcome;
}

}  // namespace paddock
