#include "dispatch/activity.h"

#include <algorithm>

#include "base/ids.h"
#include "base/units.h"
#include "base/utf8.h"

namespace paddock {
namespace {

constexpr std::size_t max_feed_bytes = 16 * mib;
constexpr std::size_t max_text_bytes = 16 * kib;
constexpr std::size_t max_value_bytes = 48 * kib;
constexpr std::size_t bytes_per_member = 64;

// Another server's arguments and results have no field table, so only their names can tell.
Display display_of_undeclared(std::string_view name) {
  return name == "env" || name == "token" || name == "stdin" ? Display::hidden : Display::shown;
}

// A copy of bounded size, without what is sensitive.
class Abridger {
 public:
  [[nodiscard]] std::size_t used() const { return used_; }

  // A caller who misnames a parameter may have put anything there.
  json::object arguments(FieldList fields, const json::object& given) {
    json::object kept = object(fields, given);
    for (auto& entry : kept) {
      if (find_field(fields, entry.key()) == nullptr) entry.value() = "(not shown)";
    }
    return kept;
  }

  json::object object(FieldList fields, const json::object& members) {
    json::object kept;
    for (const auto& entry : members) {
      if (used_ > max_value_bytes) break;
      const Field* field = find_field(fields, entry.key());
      json::value& shown = kept[text(entry.key())];
      switch (field != nullptr ? field->display : display_of_undeclared(entry.key())) {
        case Display::hidden:
          shown = "(not shown)";
          break;
        case Display::size_only:
          shown = "(" + std::to_string(string_of(entry.value()).size()) + " bytes, not shown)";
          break;
        case Display::shown:
          shown = copy(field != nullptr ? field->type->members() : FieldList(), entry.value());
      }
    }
    return kept;
  }

 private:
  json::value copy(FieldList fields, const json::value& value) {
    used_ += bytes_per_member;
    if (value.is_string()) return json::string(text(string_of(value)));
    if (const auto* items = value.if_array()) return array(fields, *items);
    if (const auto* members = value.if_object()) return object(fields, *members);
    return value;
  }

  std::string text(std::string_view whole) {
    std::string kept(whole.substr(0, max_text_bytes));
    if (whole.size() > max_text_bytes) kept = std::string(without_partial_end(kept)) + "…";
    used_ += kept.size();
    return kept;
  }

  json::array array(FieldList fields, const json::array& items) {
    json::array kept;
    for (const auto& item : items) {
      if (used_ > max_value_bytes) {
        kept.emplace_back("…");
        break;
      }
      kept.push_back(copy(fields, item));
    }
    return kept;
  }

  std::size_t used_ = 0;
};

std::string gist_of(FieldList fields, const json::object& arguments) {
  for (const Field& field : fields) {
    const json::value* value = arguments.if_contains(field.name);
    if (!field.is_headline || value == nullptr) continue;
    return one_line(value->is_string() ? std::string(string_of(*value)) : to_text(*value), 200);
  }
  return "";
}

// Python, the browser and the desktop give `images`, and a file may be one.
std::vector<Picture> pictures_in(const json::value& result) {
  if (const auto type = string_of(member(result, "mime_type"));
      type.starts_with("image/") && member(result, "encoding") == "base64")
    return {{std::string(type), text_in(result, "stdout")}};
  if (!member(result, "images").is_array()) return {};
  return decode<std::vector<Picture>>(member(result, "images")).value_or(std::vector<Picture>());
}

}  // namespace

bool may_see(const Caller& viewer, const WatchedCall& call) {
  return viewer.workspace == call.caller.workspace &&
         (viewer.scope == Scope::admin ||
          (viewer.person == call.caller.person && call.caller.scope < Scope::admin));
}

Activity::CallPtr Activity::begin(const Caller& caller, const Operation& operation,
                                  const json::value& arguments) {
  Abridger abridger;
  const auto call = std::make_shared<WatchedCall>(WatchedCall{
      .number = next_number(), .caller = caller, .operation = std::string(operation.info.name)});
  if (arguments.is_object())
    call->arguments = abridger.arguments(operation.parameters, arguments.get_object());
  call->sandbox = one_line(sandbox_named_in(operation.parameters, arguments), 200);
  call->gist = gist_of(operation.parameters, call->arguments);
  call->bytes = abridger.used();
  feeds_[caller.workspace].calls.push_back(call);
  publish(call);
  return call;
}

void Activity::end(const CallPtr& call, const Operation& operation, std::string outcome,
                   const Result<json::value>& result) {
  Abridger abridger;
  call->outcome = std::move(outcome);
  call->duration_ms = unix_ms() - call->started_unix_ms;
  call->guest.reset();
  if (result) call->images = pictures_in(*result);
  call->result = result ? abridger.object(operation.results, result->as_object())
                        : json::object{{"error", result.error().text()}};
  if (!call->images.empty())
    call->result.erase(call->result.contains("images") ? "images" : "stdout");
  if (call->sandbox.empty() && result) {
    call->sandbox = sandbox_named_in(operation.results, *result);
    if (!call->sandbox.empty()) call->sandbox_id = text_in(*result, "id");
  }
  call->bytes += abridger.used();
  for (const Picture& picture : call->images) call->bytes += picture.data.size();
  publish(call);
}

void Activity::publish(const CallPtr& call) {
  call->revision = next_number();
  if (on_change) on_change(call);
  Feed& feed = feeds_[call->caller.workspace];
  std::size_t bytes = 0;
  for (const CallPtr& one : feed.calls) bytes += one->bytes;
  // One that still runs stays, unless all do.
  while (feed.calls.size() > max_calls || (bytes > max_feed_bytes && feed.calls.size() > 1)) {
    auto oldest = std::ranges::find_if(
        feed.calls, [&](const CallPtr& one) { return !one->outcome.empty() && one != call; });
    if (oldest == feed.calls.end()) oldest = feed.calls.begin();
    bytes -= (*oldest)->bytes;
    feed.calls.erase(oldest);
  }
  feed.changed.notify();
}

Task<std::vector<Activity::CallPtr>> Activity::since(Caller caller, std::int64_t revision,
                                                     Deadline deadline) {
  Feed& feed = feeds_[caller.workspace];
  std::vector<CallPtr> calls;
  co_await feed.changed.wait_until(
      [&] {
        std::ranges::copy_if(feed.calls, std::back_inserter(calls), [&](const CallPtr& call) {
          return call->revision > revision && may_see(caller, *call);
        });
        return !calls.empty();
      },
      deadline);
  co_return calls;
}

Activity::CallPtr Activity::find(const Caller& caller, std::int64_t number) {
  for (const CallPtr& call : feeds_[caller.workspace].calls) {
    if (call->number == number && may_see(caller, *call)) return call;
  }
  return nullptr;
}

}  // namespace paddock
