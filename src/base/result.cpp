#include "base/result.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace paddock {
namespace {

struct CodeInfo {
  Code code;
  std::string_view name;
  int http_status;
};

constexpr std::array<CodeInfo, 10> codes{{
    {Code::invalid_argument, "invalid_argument", 400},
    {Code::unauthenticated, "unauthenticated", 401},
    {Code::denied, "denied", 403},
    {Code::not_found, "not_found", 404},
    {Code::conflict, "conflict", 409},
    {Code::too_large, "too_large", 413},
    {Code::exhausted, "exhausted", 429},
    {Code::cancelled, "cancelled", 499},
    {Code::unavailable, "unavailable", 503},
    {Code::internal, "internal", 500},
}};

Code code_of_errno(int number) {
  switch (number) {
    case ENOENT:
      return Code::not_found;
    case EACCES:
    case EPERM:
    case EROFS:
      return Code::denied;
    case EEXIST:
    case EBUSY:
    case EADDRINUSE:
      return Code::conflict;
    case EISDIR:
    case ENOTDIR:
    case ELOOP:
    case ENAMETOOLONG:
      return Code::invalid_argument;
    case ENOSPC:
    case EDQUOT:
    case ENOMEM:
    case EMFILE:
    case EAGAIN:
      return Code::exhausted;
    default:
      return Code::unavailable;
  }
}

}  // namespace

std::string_view code_name(Code code) { return codes.at(static_cast<std::size_t>(code)).name; }

int http_status(Code code) { return codes.at(static_cast<std::size_t>(code)).http_status; }

Code code_named(std::string_view name) {
  for (const auto& info : codes) {
    if (info.name == name) return info.code;
  }
  return Code::internal;
}

Error Error::during(std::string_view activity) const {
  return {code, fmt::format("{}: {}", activity, cause), remedy};
}

std::string Error::text() const {
  return remedy.empty() ? cause : fmt::format("{}. {}", cause, remedy);
}

Error os_error(std::string_view action, std::string_view subject, std::string_view remedy) {
  const int number = errno;
  return {code_of_errno(number),
          fmt::format("cannot {} {}: {}", action, subject, std::generic_category().message(number)),
          std::string(remedy)};
}

}  // namespace paddock
