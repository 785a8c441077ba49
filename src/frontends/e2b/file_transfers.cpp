#include "frontends/e2b/file_transfers.h"

#include "features/links/file_response.h"
#include "frontends/e2b/file_views.h"
#include "frontends/e2b/gunzip.h"
#include "frontends/e2b/multipart.h"
#include "frontends/e2b/responses.h"
#include "frontends/e2b/settings.h"
#include "net/hang_up_watch.h"

namespace paddock::e2b {
namespace {

constexpr std::size_t max_files_in_an_upload = 100'000;

void append(http::Headers& headers, const http::Headers& more) {
  headers.lines.insert(headers.lines.end(), more.lines.begin(), more.lines.end());
}

struct Download {
  Task<> pass(wire::Event event) {
    if (event.kind == "data") co_return co_await exchange.send_in_time(std::move(event.bytes.data));
    if (event.kind != "size" || exchange.streaming()) co_return;
    const std::int64_t size = parse_integer(event.bytes.data).value_or(0);
    FileResponse head = part.value_or(file_response(name, size, ""));
    append(head.headers, more);
    co_await exchange.begin(std::move(head.headers), size, head.status);
  }

  http::Exchange& exchange;
  std::string name;
  http::Headers more;
  std::optional<FileResponse> part;
};

// With lowercase keys.
StringMap metadata_in(const http::Headers& headers) {
  constexpr std::string_view prefix = "x-metadata-";
  StringMap metadata;
  for (const auto& [name, value] : headers.lines) {
    if (const std::string key = lowercase(name); key.starts_with(prefix) && key != prefix)
      metadata[key.substr(prefix.size())] = value;
  }
  return metadata;
}

json::object on_file(const Visit& visit, const std::string& path) {
  return defaults_of(visit.services.sandboxes.profiles, visit.record())
      .on_file(visit.record(), path, visit.exchange.target().parameter("username"));
}

Task<Result<json::value>> receive_file(Visit& visit, std::string path, Source content) {
  if (path.empty())
    co_return Error{Code::invalid_argument, "the upload has no path", "Give one in the query."};
  const StringMap metadata = metadata_in(visit.exchange.headers());
  StringMap attributes;
  for (const auto& [key, value] : metadata) attributes[std::string(metadata_prefix) + key] = value;
  json::object arguments = on_file(visit, path);
  arguments["attributes"] = encode(attributes);
  const Observer observer{.body = std::move(content)};
  const auto written = co_await visit.call("content_put", std::move(arguments), observer);
  if (!written) co_return written;
  const std::string whole = clean_path(text_in(*written, "path"));
  json::object entry{{"name", name_in_path(whole)}, {"type", "file"}, {"path", whole}};
  if (!metadata.empty()) entry["metadata"] = encode(metadata);
  co_return entry;
}

Task<Result<json::array>> receive_parts(Visit& visit, Source body) {
  MultipartReader reader(std::move(body),
                         visit.exchange.headers().find("Content-Type").value_or(""));
  const std::string path = visit.exchange.target().parameter("path");
  json::array entries;
  while (true) {
    const auto next = co_await reader.next_part();
    if (!next) co_return next.error();
    const std::optional<MultipartReader::Part>& part = *next;
    if (!part) break;
    if (part->name != "file") continue;
    if ((!path.empty() && !entries.empty()) || entries.size() == max_files_in_an_upload)
      co_return Error{Code::invalid_argument,
                      "an upload has one file if it has a path, and otherwise at most 100,000",
                      "Send the others apart."};
    auto entry = co_await receive_file(visit, path.empty() ? part->filename : path,
                                       std::bind_front(&MultipartReader::read_some, &reader));
    if (!entry) co_return entry.error();
    entries.push_back(std::move(*entry));
  }
  if (!entries.empty()) co_return entries;
  co_return Error{Code::invalid_argument, "the form has no part named file", "Give it that name."};
}

Task<Result<json::array>> receive_files(Visit& visit) {
  const http::Headers& headers = visit.exchange.headers();
  Source body = std::bind_front(&http::Exchange::read_some, &visit.exchange);
  const std::string encoding = lowercase(headers.find("Content-Encoding").value_or("identity"));
  if (encoding == "gzip") body = gunzipped(std::move(body));
  if (encoding != "gzip" && encoding != "identity")
    co_return Error{Code::invalid_argument, "the encoding " + quote(encoding) + " is not known",
                    "Use gzip."};
  if (headers.media_type() == "multipart/form-data")
    co_return co_await receive_parts(visit, std::move(body));
  const auto entry =
      co_await receive_file(visit, visit.exchange.target().parameter("path"), std::move(body));
  if (!entry) co_return entry.error();
  json::array entries;
  entries.push_back(*entry);
  co_return entries;
}

int status_of(const Error& error) {
  if (names_unknown_user(error)) return 401;
  return error.code == Code::exhausted ? 507 : 0;
}

}  // namespace

Task<Result<>> send_file(const Session& session, http::Exchange& exchange, json::object file,
                         http::Headers more) {
  Download download{exchange, name_in_path(text_in(file, "path")), std::move(more)};
  if (const auto range = exchange.headers().find("Range")) {
    auto details = co_await session.call("file_describe", file, {.quiet = true});
    if (details && member(*details, "real_path").is_string()) {
      file["path"] = member(*details, "real_path");
      details = co_await session.call("file_describe", file, {.quiet = true});
    }
    if (!details) co_return details.error();
    const FileResponse& part =
        download.part.emplace(file_response(download.name, number_in(*details, "size"), *range));
    file.insert({{"offset", part.offset}, {"length", part.length}});
  }
  const http::HangUpWatch watch(exchange);
  const Observer observer{.stop = watch.token(),
                          .on_event = std::bind_front(&Download::pass, &download)};
  const auto sent = co_await session.call("content_get", std::move(file), observer);
  if (!exchange.streaming())
    co_return sent ? Error{Code::internal, "the sandbox sent no file", {}} : sent.error();
  if (sent) co_await exchange.end("");
  if (!sent) exchange.abort();
  co_return Result<>();
}

Task<> serve_files(Visit& visit, http::Headers more) {
  http::Exchange& exchange = visit.exchange;
  Result<json::array> outcome;
  if (exchange.method() == "POST") {
    outcome = co_await receive_files(visit);
  } else if (exchange.method() == "GET" || exchange.method() == "HEAD") {
    const auto sent = co_await send_file(visit, exchange,
                                         on_file(visit, exchange.target().parameter("path")), more);
    if (sent) co_return;
    outcome = sent.error();
  } else {
    outcome = not_offered(exchange.method() + " /files", "Use GET or POST.");
  }
  http::Response response = outcome ? http::json_response(200, *outcome)
                                    : error_response(outcome.error(), status_of(outcome.error()));
  if (!outcome && co_await has_left(visit.sandbox)) response = sandbox_not_found("");
  append(response.headers, more);
  co_await exchange.respond(std::move(response));
}

}  // namespace paddock::e2b
