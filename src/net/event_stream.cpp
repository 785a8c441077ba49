#include "net/event_stream.h"

#include <utility>

#include "base/text.h"
#include "base/units.h"

namespace paddock {

void EventStream::end_line() {
  const std::string line = std::exchange(line_, {});
  const std::string_view field = std::string_view(line).substr(0, line.find(':'));
  std::string_view value = std::string_view(line).substr(std::min(field.size() + 1, line.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);
  if (field == "event") event_.name = value;
  if (field == "data") event_.data.append(value).push_back('\n');
  if (field == "id") last_id = value.substr(0, 1000);
  if (field == "retry") retry_ms = parse_integer(value).value_or(retry_ms);
  if (!line.empty()) return;
  Event event = std::exchange(event_, {});
  if (event.data.size() <= 1) return;
  event.data.pop_back();
  events.push_back(std::move(event));
}

Result<> EventStream::feed(std::string_view bytes) {
  for (const char c : bytes) {
    const bool ends_pair = std::exchange(after_return_, c == '\r') && c == '\n';
    if (c != '\r' && c != '\n') {
      line_ += c;
    } else if (!ends_pair) {
      end_line();
    }
  }
  if (line_.size() + event_.data.size() <= max_event_bytes_) return {};
  return Error{
      Code::too_large,
      "it sent a message of over " + format_size(static_cast<std::int64_t>(max_event_bytes_)),
      "Ask it for less."};
}

}  // namespace paddock
