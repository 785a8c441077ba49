#include "guest/dns.h"

#include <utility>

#include "base/text.h"
#include "wire/frame.h"

namespace paddock::guest {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t header_bytes = 12;
constexpr std::uint32_t first_address = (198U << 24U) | (18U << 16U) | 1U;
constexpr auto type_a_class_in = "\0\1\0\1"sv;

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
  const std::size_t end = at + 1 + type_a_class_in.size();
  if (end > packet.size() || name.size() > 253) return std::nullopt;
  return DnsQuery{.name = lowercase(name),
                  .wants_ipv4 = packet.substr(at + 1, 4) == type_a_class_in,
                  .echo = std::string(packet.substr(0, end))};
}

std::string dns_answer(const DnsQuery& query, DnsStatus status, std::uint32_t address) {
  constexpr std::uint32_t ttl_seconds = 60;
  const bool has_record = status == DnsStatus::ok && query.wants_ipv4;

  std::string packet = query.echo;
  packet[2] = static_cast<char>(0x80U | (static_cast<unsigned char>(packet[2]) & 1U));
  packet[3] = static_cast<char>(0x80U | static_cast<unsigned>(status));
  packet.replace(6, 6, has_record ? "\0\1\0\0\0\0"sv : "\0\0\0\0\0\0"sv);
  if (has_record) {
    packet += "\xc0\x0c";  // Points to the name in the question.
    packet += type_a_class_in;
    wire::append_u32(packet, ttl_seconds);
    packet += "\0\4"sv;
    wire::append_u32(packet, address);
  }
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
