#include "guest/dns.h"

#include <utility>

#include "base/text.h"
#include "wire/frame.h"

namespace paddock::guest {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t header_bytes = 12;
constexpr std::uint32_t first_address = (198U << 24U) | (18U << 16U) | 1U;
constexpr std::size_t type_and_class_bytes = 4;
constexpr std::size_t max_answer_bytes = 4096;

std::string two_bytes(std::size_t number) {
  return {static_cast<char>(number >> 8U), static_cast<char>(number)};
}

}  // namespace

std::optional<DnsQuery> parse_dns_query(std::string_view packet) {
  if (packet.size() < header_bytes) return std::nullopt;
  const bool plain_query = (static_cast<unsigned char>(packet[2]) & 0xf8U) == 0;
  if (!plain_query || packet.substr(4, 2) != "\0\1"sv) return std::nullopt;

  std::string name;
  std::size_t at = header_bytes;
  while (at < packet.size() && packet[at] != '\0') {
    const std::size_t length = static_cast<unsigned char>(packet[at]);
    const auto label = packet.substr(at + 1, length);
    if (length > 63 || label.find('.') != std::string_view::npos) return std::nullopt;
    name.append(name.empty() ? "" : ".").append(label);
    at += 1 + length;
  }
  const std::size_t end = at + 1 + type_and_class_bytes;
  if (end > packet.size() || name.size() > 253) return std::nullopt;
  return DnsQuery{.name = lowercase(name),
                  .type = static_cast<std::uint16_t>(wire::read_u32(packet.substr(at + 1)) >> 16U),
                  .echo = std::string(packet.substr(0, end))};
}

std::string dns_answer(const DnsQuery& query, DnsStatus status,
                       const std::vector<std::string>& records) {
  constexpr std::uint32_t ttl_seconds = 60;

  std::string packet = query.echo;
  packet[2] = static_cast<char>(0x80U | (static_cast<unsigned char>(packet[2]) & 1U));
  packet[3] = static_cast<char>(0x80U | static_cast<unsigned>(status));
  std::size_t count = 0;
  for (const auto& data : records) {
    std::string record = "\xc0\x0c";  // Points to the name in the question.
    record += query.echo.substr(query.echo.size() - type_and_class_bytes);
    wire::append_u32(record, ttl_seconds);
    record += two_bytes(data.size()) + data;
    if (packet.size() + record.size() > max_answer_bytes) break;
    packet += record;
    ++count;
  }
  packet.replace(6, 6, two_bytes(count).append(4, '\0'));
  return packet;
}

std::uint32_t NameTable::address_of(const std::string& name) {
  if (!knows(name)) {
    if (next_ == names_.size()) {
      names_.push_back(name);
    } else {
      slots_.erase(std::exchange(names_[next_], name));
    }
    slots_[name] = std::exchange(next_, (next_ + 1) % capacity_);
  }
  return first_address + static_cast<std::uint32_t>(slots_[name]);
}

std::optional<std::string> NameTable::name_at(std::uint32_t address) const {
  const std::uint32_t slot = address - first_address;
  if (slot >= names_.size()) return std::nullopt;
  return names_[slot];
}

}  // namespace paddock::guest
