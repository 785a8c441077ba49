#pragma once

#include "net/http.h"

// The head of a response that carries someone's file. Pure.
namespace paddock {

struct FileResponse {
  int status = 200;  // Or 206 for a range, or 416 for one that lies outside the file.
  http::Headers headers;
  std::int64_t offset = 0;
  std::int64_t length = 0;
};

// `range` is the request's header, or empty. Several ranges, or a malformed one, get the whole
// file.
FileResponse file_response(std::string_view name, std::int64_t size, std::string_view range);

}  // namespace paddock
