#include "net/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace paddock {
namespace {

constexpr std::size_t v4_start = 12;

}  // namespace

IpAddress IpAddress::v4(const void* first) {
  IpAddress address;
  address.bytes[10] = address.bytes[11] = 0xff;
  std::memcpy(&address.bytes[v4_start], first, 4);
  return address;
}

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const std::string terminated(text);
  IpAddress address;
  if (::inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return address;
  if (::inet_pton(AF_INET, terminated.c_str(), address.bytes.data()) == 1) {
    return v4(address.bytes.data());
  }
  return std::nullopt;
}

bool IpAddress::is_v4() const { return *this == v4(&bytes[v4_start]); }

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return is_v4() ? ::inet_ntop(AF_INET, &bytes[v4_start], buffer.data(), buffer.size())
                 : ::inet_ntop(AF_INET6, bytes.data(), buffer.data(), buffer.size());
}

std::optional<IpRange> IpRange::parse(std::string_view text) {
  const auto slash = text.find('/');
  const auto base = IpAddress::parse(text.substr(0, slash));
  if (!base) return std::nullopt;
  if (slash == std::string_view::npos) return IpRange{*base};

  const int width = text.find(':') == std::string_view::npos ? 32 : 128;
  const auto bits = parse_integer(text.substr(slash + 1));
  if (!bits || *bits < 0 || *bits > width) return std::nullopt;
  return IpRange{*base, static_cast<unsigned>(128 - width + *bits)};
}

bool IpRange::contains(const IpAddress& address) const {
  if (address.is_v4() != base.is_v4()) return false;
  for (unsigned bit = 0; bit < prefix; ++bit) {
    const unsigned differing = address.bytes.at(bit / 8) ^ base.bytes.at(bit / 8);
    if ((differing & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

std::optional<HostPort> HostPort::parse(std::string_view text) {
  std::string_view host = text;
  std::string_view rest;
  if (text.starts_with('[')) {
    const auto close = text.find(']');
    if (close == std::string_view::npos) return std::nullopt;
    host = text.substr(1, close - 1);
    rest = text.substr(close + 1);
  } else if (std::ranges::count(text, ':') == 1) {
    host = text.substr(0, text.find(':'));
    rest = text.substr(host.size());
  }
  if (host.empty()) return std::nullopt;
  if (host.find_first_of(":[]") != std::string_view::npos && !IpRange::parse(host))
    return std::nullopt;
  if (rest.empty()) return HostPort{lowercase(host), std::nullopt};

  const auto port = rest.starts_with(':') ? parse_integer(rest.substr(1)) : std::nullopt;
  if (!port || *port < 0 || *port > 65'535) return std::nullopt;
  return HostPort{lowercase(host), static_cast<std::uint16_t>(*port)};
}

std::string HostPort::text() const {
  const std::string name = host.find(':') == std::string::npos ? host : "[" + host + "]";
  return port ? name + ":" + std::to_string(*port) : name;
}

}  // namespace paddock
