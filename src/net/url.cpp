#include "net/url.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>
#include <cctype>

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

std::string with_strays_encoded(std::string_view text) {
  text = trim(text.substr(0, text.find('#')));
  const auto path_start =
      text.find("//") == std::string_view::npos ? 0 : text.find_first_of("/?", text.find("//") + 2);
  const auto is_hex = [&](std::size_t at) {
    return at < text.size() && std::isxdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto c = static_cast<unsigned char>(text[at]);
    const bool stray =
        c <= ' ' || c > '~' ||
        std::string_view(R"("<>\^`{|}[])").find(text[at]) != std::string_view::npos ||
        (c == '%' && !(is_hex(at + 1) && is_hex(at + 2)));
    out += stray && at >= path_start ? fmt::format("%{:02X}", c) : std::string(1, text[at]);
  }
  return out;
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
  return query.empty() ? out : out + "?" + form_text(query);
}

std::string form_text(const Form& form) {
  std::string out;
  for (const auto& [key, value] : form)
    out.append(out.empty() ? "" : "&").append(escape(key)).append("=").append(escape(value));
  return out;
}

Result<Url> Url::parse(std::string_view text) {
  const std::string encoded = with_strays_encoded(text);
  auto origin = Origin::parse(encoded);
  if (!origin) return origin.error();
  const auto parsed = urls::parse_uri(encoded);
  const std::string path(parsed->encoded_path());
  return Url{std::move(*origin),
             (path.empty() ? "/" : path) +
                 (parsed->has_query() ? "?" + std::string(parsed->encoded_query()) : "")};
}

Result<Url> Url::resolve(std::string_view reference) const {
  const std::string own = text();
  const std::string encoded = with_strays_encoded(reference);
  const auto base = urls::parse_uri(own);
  const auto relative = urls::parse_uri_reference(encoded);
  urls::url whole;
  return parse(base && relative && urls::resolve(*base, *relative, whole)
                   ? std::string(whole.buffer())
                   : encoded);
}

Url Url::with(const Form& query) const {
  return {origin, target + (target.find('?') == std::string::npos ? "?" : "&") + form_text(query)};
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
