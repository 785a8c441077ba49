#include "frontends/mcp/abandoned_calls.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "base/text.h"
#include "frontends/mcp/result_size.h"

namespace paddock::mcp {
namespace {

constexpr std::size_t max_entries = 32;

bool concerns(const AbandonedCalls::Entry& entry, std::string_view sandbox) {
  // Only the gateway knows whether a name and an id are one sandbox.
  const bool may_be_same = !sandbox.empty() && is_id(entry.sandbox, "sbx") != is_id(sandbox, "sbx");
  return entry.sandbox.empty() || entry.sandbox == sandbox || may_be_same;
}

std::string news_of(const AbandonedCalls::Entry& entry) {
  if (!entry.result)
    return fmt::format("Your call {} timed out, and is still running. Do not repeat it.",
                       entry.call);
  const auto with = [&](std::size_t bytes) {
    return fmt::format("Your call {} timed out, but ran to its end. Its result: {}", entry.call,
                       fit_text(*entry.result, bytes));
  };
  // Quoting at most doubles it, unless it is full of control characters.
  const std::string text = with(AbandonedCalls::max_news_bytes / 3);
  return to_text(json::string(text)).size() < AbandonedCalls::max_news_bytes ? text : with(600);
}

}  // namespace

bool is_timeout(std::string_view reason, Clock::duration waited) {
  const std::string words = lowercase(reason);
  if (!words.empty()) {
    return std::ranges::any_of(Names{"timed out", "timeout", "time out", "deadline"},
                               [&](auto sign) { return words.find(sign) != std::string::npos; });
  }
  const Clock::duration limit =
      waited < 45s ? Clock::duration(30s) : std::chrono::round<std::chrono::minutes>(waited);
  return std::chrono::abs(waited - limit) <= 1s;
}

std::shared_ptr<AbandonedCalls::Entry> AbandonedCalls::add(std::string sandbox, std::string call) {
  if (entries_.size() == max_entries) entries_.pop_front();
  return entries_.emplace_back(std::make_shared<Entry>(Entry{std::move(sandbox), std::move(call)}));
}

bool AbandonedCalls::has_news(std::string_view sandbox) const {
  return std::ranges::any_of(entries_,
                             [&](const auto& entry) { return concerns(*entry, sandbox); });
}

Strings AbandonedCalls::take_news(std::string_view sandbox) {
  Strings news;
  std::size_t bytes = 0;
  entries_.remove_if([&](const auto& entry) {
    if (!concerns(*entry, sandbox)) return false;
    std::string text = news_of(*entry);
    bytes += to_text(json::string(text)).size();
    if (bytes > max_news_bytes) return false;
    news.push_back(std::move(text));
    return entry->result.has_value();
  });
  return news;
}

}  // namespace paddock::mcp
