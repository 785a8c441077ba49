#pragma once

// The little of DNS that the guest speaks, and its table of made-up addresses.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace paddock::guest {

struct DnsQuery {
  std::string name;  // Lowercase, without the final dot.
  std::uint16_t type = 0;
  std::string echo;  // The header and the question, which an answer repeats.
};

enum class DnsStatus : std::uint8_t { ok = 0, failure = 2, no_such_name = 3 };

// Empty for anything but one well-formed question.
std::optional<DnsQuery> parse_dns_query(std::string_view packet);

inline constexpr std::uint16_t dns_address_type = 1;

// Each of `records` is the data of one, of the type that was asked for. Those that do not fit in
// 4 KiB are left out.
std::string dns_answer(const DnsQuery& query, DnsStatus status,
                       const std::vector<std::string>& records = {});

// Gives each name an address in 198.18.0.0/16, a range that is never routed, so that a connection
// reveals the name that was meant. When the table is full, the oldest name gives way.
class NameTable {
 public:
  explicit NameTable(std::size_t capacity = 32'768) : capacity_(capacity) {}

  [[nodiscard]] bool knows(const std::string& name) const { return slots_.contains(name); }
  std::uint32_t address_of(const std::string& name);
  [[nodiscard]] std::optional<std::string> name_at(std::uint32_t address) const;

 private:
  std::size_t capacity_;
  std::size_t next_ = 0;
  std::vector<std::string> names_;
  std::map<std::string, std::size_t> slots_;
};

}  // namespace paddock::guest
