#include "egress/dns_records.h"

#include <arpa/nameser.h>
#include <netdb.h>
#include <resolv.h>

#include <array>

#include "base/text.h"
#include "base/undo.h"

namespace paddock {
namespace {

// Empty if it is malformed.
std::string data_of(const ns_msg& message, const ns_rr& record) {
  const std::string_view data(reinterpret_cast<const char*>(record.rdata), record.rdlength);
  if (record.type == ns_t_txt) return std::string(data);
  // A priority, and for a service also a weight and a port, stand before the name.
  const std::size_t numbers = record.type == ns_t_srv ? 6 : 2;
  std::array<unsigned char, NS_MAXCDNAME> name{};
  if (data.size() <= numbers ||
      ::ns_name_unpack(ns_msg_base(message), ns_msg_end(message), record.rdata + numbers,
                       name.data(), name.size()) < 0)
    return "";
  std::size_t length = 0;
  while (name.at(length) != 0) length += 1 + name.at(length);
  return std::string(data.substr(0, numbers)).append(name.begin(), name.begin() + length + 1);
}

}  // namespace

Result<std::vector<std::string>> find_dns_records(const std::string& name, int type) {
  const Error failure{Code::unavailable, "the resolver gave no answer for " + quote(name),
                      "Try again."};
  struct __res_state resolver{};
  if (::res_ninit(&resolver) != 0) return failure;
  const Undo close([&] { ::res_nclose(&resolver); });

  std::vector<unsigned char> packet(NS_MAXMSG);
  const int size = ::res_nquery(&resolver, name.c_str(), ns_c_in, type, packet.data(), NS_MAXMSG);
  std::vector<std::string> records;
  if (size < 0 && resolver.res_h_errno == NO_DATA) return records;
  if (size < 0 && resolver.res_h_errno == HOST_NOT_FOUND)
    return Error{Code::not_found, "there is no name " + quote(name), {}};
  ns_msg message{};
  if (size < 0 || ::ns_initparse(packet.data(), size, &message) != 0) return failure;

  for (int index = 0; index < ns_msg_count(message, ns_s_an); ++index) {
    ns_rr record{};
    if (::ns_parserr(&message, ns_s_an, index, &record) != 0) return failure;
    if (record.type != type) continue;  // An alias on the way.
    if (std::string data = data_of(message, record); !data.empty())
      records.push_back(std::move(data));
  }
  return records;
}

}  // namespace paddock
