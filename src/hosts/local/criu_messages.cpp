#include "hosts/local/criu_messages.h"

#include <map>

#include "base/text.h"

namespace paddock {
namespace {

constexpr std::uint64_t notify_type = 6;

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
  return bytes + static_cast<char>(number);
}

std::string field(std::uint64_t tag, std::uint64_t number) {
  return varint(tag << 3U) + varint(number);
}

std::string field(std::uint64_t tag, std::string_view bytes) {
  return varint((tag << 3U) | 2U) + varint(bytes.size()) + std::string(bytes);
}

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(bytes[0]);
    bytes.remove_prefix(1);
    number |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return number;
  }
  return std::nullopt;
}

struct Value {
  std::uint64_t number = 0;
  std::string_view bytes;
};

// Replies hold only numbers, strings and messages.
std::optional<std::map<std::uint64_t, Value>> parse_fields(std::string_view bytes) {
  std::map<std::uint64_t, Value> fields;
  while (!bytes.empty()) {
    const auto key = take_varint(bytes);
    const auto number = take_varint(bytes);
    if (!key || !number) return std::nullopt;
    const bool has_length = (*key & 7U) == 2;
    if (has_length ? *number > bytes.size() : (*key & 7U) != 0) return std::nullopt;
    const auto content = bytes.substr(0, has_length ? *number : 0);
    fields[*key >> 3U] = {*number, content};
    bytes.remove_prefix(content.size());
  }
  return fields;
}

void collect_numbers(std::string_view message, std::vector<pid_t>& numbers) {
  constexpr std::string_view digits = "0123456789";
  for (auto at = message.find_first_of(digits); at != std::string_view::npos;) {
    const auto end = std::min(message.find_first_not_of(digits, at), message.size());
    const auto number = parse_integer(message.substr(at, end - at)).value_or(0);
    const bool called_pid = message.substr(0, at).ends_with("pid: ");
    if (number > 0 && number <= INT32_MAX) {
      numbers.insert(called_pid ? numbers.begin() : numbers.end(), static_cast<pid_t>(number));
    }
    at = message.find_first_of(digits, end);
  }
}

}  // namespace

// The numbers are those of CRIU's images/rpc.proto.
std::string criu_request(CriuAction action, pid_t pid, std::string_view images,
                         std::string_view config) {
  constexpr std::uint64_t no_descriptor = UINT64_MAX;
  const std::string options = field(1, no_descriptor) + (pid > 0 ? field(2, pid) : "") +
                              field(12, 1) + field(51, config) + field(68, images);
  return field(1, static_cast<std::uint64_t>(action)) + field(2, options);
}

std::string criu_hook_answer(bool success) {
  return field(1, notify_type) + field(3, success ? 1U : 0U);
}

std::optional<CriuReply> parse_criu_reply(std::string_view bytes) {
  auto reply = parse_fields(bytes);
  if (!reply || !reply->contains(1)) return std::nullopt;
  auto notice = parse_fields((*reply)[5].bytes);
  if (!notice) return std::nullopt;
  return CriuReply{.success = (*reply)[2].number != 0,
                   .hook = std::string((*notice)[1].bytes),
                   .pid = static_cast<pid_t>((*notice)[2].number)};
}

// An error reads "(00.012) Error (criu/file.c:12): message". The first ones give the cause.
CriuFailure read_criu_log(std::string_view log) {
  CriuFailure failure;
  Names messages;
  for (const auto line : split(log, '\n')) {
    const auto mark = line.find("Error (");
    const auto start = line.find("): ", mark);
    if (mark == std::string_view::npos || start == std::string_view::npos) continue;
    const auto message = trim(line.substr(start + 3));
    // Without CAP_SYS_RESOURCE, every run begins with this.
    if (message.find("RLIMIT_NOFILE for self") != std::string_view::npos) continue;
    collect_numbers(message, failure.numbers);
    const bool only_a_consequence = message.find("FAILED") != std::string_view::npos ||
                                    message.find("failed with -1") != std::string_view::npos;
    if (messages.size() < 3 && !only_a_consequence) messages.push_back(message);
  }
  failure.reason = messages.empty() ? "CRIU gave no reason" : one_line(join(messages, "; "), 600);
  return failure;
}

}  // namespace paddock
