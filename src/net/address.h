#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace paddock {

// IPv4 is held in its IPv6-mapped form, so that an address has one representation.
struct IpAddress {
  std::array<std::uint8_t, 16> bytes{};

  bool operator==(const IpAddress&) const = default;

  static std::optional<IpAddress> parse(std::string_view text);
  // From the four bytes at `first`.
  static IpAddress v4(const void* first);
  [[nodiscard]] bool is_v4() const;
  [[nodiscard]] bool is_loopback() const { return is_v4() ? bytes[12] == 127 : text() == "::1"; }
  [[nodiscard]] std::string text() const;
};

struct IpRange {
  IpAddress base;
  unsigned prefix = 128;

  // An address, or ADDRESS/BITS.
  static std::optional<IpRange> parse(std::string_view text);
  [[nodiscard]] bool contains(const IpAddress& address) const;
};

struct HostPort {
  std::string host;  // Lowercase, without brackets.
  std::optional<std::uint16_t> port;

  // HOST, HOST:PORT, [IPV6]:PORT, or a bare IPv6 address.
  static std::optional<HostPort> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

}  // namespace paddock
