#include "features/oauth/redirects.h"

#include <boost/url/parse.hpp>

#include "base/text.h"

namespace paddock {
namespace {

constexpr std::size_t max_uri_bytes = 1000;

// Empty unless it is http on loopback.
std::string without_loopback_port(std::string_view uri) {
  const auto parsed = boost::urls::parse_uri(uri);
  if (!parsed || parsed->scheme() != "http" || parsed->has_userinfo()) return "";
  const std::string host(parsed->encoded_host());
  if (host != "localhost" && host != "127.0.0.1" && host != "[::1]") return "";
  // A browser goes to the same place with an empty path as with a slash.
  return host + (parsed->encoded_path().empty() ? "/" : "") +
         std::string(parsed->encoded_resource());
}

}  // namespace

Result<> check_redirect_uri(std::string_view uri) {
  // A browser would run these, or show them as a page, instead of handing them to a program.
  const Names refused{"about",      "blob",        "chrome", "data",   "file",
                      "filesystem", "ftp",         "http",   "intent", "javascript",
                      "vbscript",   "view-source", "ws",     "wss"};
  const auto parsed = boost::urls::parse_uri(uri);
  if (parsed && uri.size() <= max_uri_bytes && !parsed->has_fragment() && !parsed->has_userinfo()) {
    const std::string scheme = lowercase(parsed->scheme());
    if (scheme == "https" ? !parsed->encoded_host().empty()
                          : is_loopback_uri(uri) || std::ranges::count(refused, scheme) == 0)
      return {};
  }
  return Error{
      Code::invalid_argument, quote(uri) + " cannot be a redirect URI",
      "Use https, http on loopback, or a scheme of the application's own, without a fragment."};
}

bool is_loopback_uri(std::string_view uri) { return !without_loopback_port(uri).empty(); }

bool redirect_matches(std::string_view registered, std::string_view asked) {
  return registered == asked || (is_loopback_uri(registered) &&
                                 without_loopback_port(registered) == without_loopback_port(asked));
}

std::string with_parameters(const std::string& uri, const Form& parameters) {
  return uri + (uri.find('?') == std::string::npos ? "?" : "&") + form_text(parameters);
}

}  // namespace paddock
