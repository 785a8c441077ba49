#include "net/url.h"

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/text.h"
#include "base/utf8.h"

namespace paddock {
namespace urls = boost::urls;
namespace {

std::string escape(std::string_view text) { return urls::encode(text, urls::unreserved_chars); }

// In a query, as forms write it, a plus is a space.
std::string unescape_query(urls::pct_string_view text) {
  urls::encoding_opts options;
  options.space_as_plus = true;
  return text.decode(options);
}

}  // namespace

Result<Target> Target::parse(std::string_view text) {
  const auto url = urls::parse_origin_form(text);
  if (!url) {
    return Error{Code::invalid_argument, quote(text) + " is not a valid path and query",
                 "Percent-encode special characters."};
  }
  Target target;
  for (const auto segment : url->encoded_segments()) {
    target.segments.push_back(repair_utf8(segment.decode()));
  }
  for (const auto parameter : url->encoded_params()) {
    if (parameter.key.empty()) continue;
    target.query.emplace_back(repair_utf8(unescape_query(parameter.key)),
                              repair_utf8(unescape_query(parameter.value)));
  }
  return target;
}

std::string Target::text() const {
  std::string out = segments.empty() ? "/" : "";
  for (const auto& segment : segments) out.append("/").append(escape(segment));
  const char* separator = "?";
  for (const auto& [key, value] : query) {
    out.append(separator).append(escape(key)).append("=").append(escape(value));
    separator = "&";
  }
  return out;
}

std::string Target::parameter(std::string_view name) const {
  for (const auto& [key, value] : query) {
    if (key == name) return value;
  }
  return {};
}

Result<Origin> Origin::parse(std::string_view url) {
  if (const auto parsed = urls::parse_uri(url); parsed && !parsed->has_userinfo()) {
    const std::string scheme = lowercase(parsed->scheme());
    const auto authority = HostPort::parse(std::string(parsed->encoded_host_and_port()));
    if (authority && (scheme == "http" || scheme == "https")) return Origin{scheme, *authority};
  }
  return Error{Code::invalid_argument, quote(url) + " is not an http or https URL",
               "Write it like http://127.0.0.1:7723."};
}

}  // namespace paddock
