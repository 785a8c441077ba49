#include "features/links/file_response.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "net/url.h"

namespace paddock {
namespace {

struct MediaType {
  std::string_view type;
  std::string_view endings;
};

constexpr std::array<MediaType, 25> media_types{{
    {"text/html; charset=utf-8", "html htm"},
    {"text/plain; charset=utf-8",
     "txt log py c h cpp rs go java ts sh toml yaml yml ini diff patch sql jsonl ndjson"},
    {"text/markdown; charset=utf-8", "md"},
    {"text/css; charset=utf-8", "css"},
    {"text/csv; charset=utf-8", "csv"},
    {"text/javascript; charset=utf-8", "js mjs"},
    {"application/json", "json ipynb"},
    {"application/xml", "xml"},
    {"application/pdf", "pdf"},
    {"application/wasm", "wasm"},
    {"application/zip", "zip"},
    {"application/gzip", "gz tgz"},
    {"application/x-tar", "tar"},
    {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"},
    {"application/vnd.openxmlformats-officedocument.wordprocessingml.document", "docx"},
    {"application/vnd.openxmlformats-officedocument.presentationml.presentation", "pptx"},
    {"image/png", "png"},
    {"image/jpeg", "jpg jpeg"},
    {"image/gif", "gif"},
    {"image/webp", "webp"},
    {"image/svg+xml", "svg"},
    {"audio/mpeg", "mp3"},
    {"audio/wav", "wav"},
    {"video/mp4", "mp4"},
    {"video/webm", "webm"},
}};

std::string type_of(std::string_view name) {
  const std::string ending = lowercase(name.substr(std::min(name.rfind('.'), name.size() - 1) + 1));
  for (const auto& known : media_types) {
    if (std::ranges::count(split(known.endings, ' '), ending) > 0) return std::string(known.type);
  }
  return "application/octet-stream";
}

void apply_range(FileResponse& response, std::int64_t size, std::string_view range) {
  constexpr std::string_view unit = "bytes=";
  const auto dash = range.find('-');
  if (!range.starts_with(unit) || dash == std::string_view::npos) return;
  const auto first_text = range.substr(unit.size(), dash - unit.size());
  const auto last_text = range.substr(dash + 1);
  const auto last =
      last_text.empty() && !first_text.empty() ? INT64_MAX : parse_integer(last_text).value_or(-1);
  const auto first = first_text.empty() ? 0 : parse_integer(first_text).value_or(-1);
  if (first < 0 || last < first) return;
  response.offset = std::min(size, first_text.empty() ? size - std::min(size, last) : first);
  response.length = (first_text.empty() ? size : std::min(size - 1, last) + 1) - response.offset;
  response.status = response.length > 0 ? 206 : 416;
  const auto span = response.length > 0 ? fmt::format("{}-{}", response.offset,
                                                      response.offset + response.length - 1)
                                        : "*";
  response.headers.lines.emplace_back("Content-Range", fmt::format("bytes {}/{}", span, size));
}

}  // namespace

FileResponse file_response(std::string_view name, std::int64_t size, std::string_view range) {
  const std::string type = type_of(name);
  FileResponse response{.length = size};
  response.headers.lines = {
      {"Content-Type", type},
      {"Content-Disposition",
       "inline; filename*=UTF-8''" + Target{{std::string(name)}}.text().substr(1)},
      {"Accept-Ranges", "bytes"},
      {"Cache-Control", "no-store"},
      {"Referrer-Policy", "no-referrer"},
      {"X-Content-Type-Options", "nosniff"}};
  // A page gets an origin of its own. Browsers would not show these others under that rule.
  if (type != "application/pdf" && !type.starts_with("audio/") && !type.starts_with("video/")) {
    response.headers.lines.emplace_back("Content-Security-Policy",
                                        "sandbox allow-scripts allow-popups allow-downloads");
  }
  apply_range(response, size, range);
  return response;
}

}  // namespace paddock
