#pragma once

#include <optional>

#include "base/stream.h"

namespace paddock::e2b {

// Reads a body of the type multipart/form-data, part by part and in constant memory.
class MultipartReader {
 public:
  struct Part {
    std::string name;
    std::string filename;
  };

  // `content_type` is the whole header, which names the boundary.
  MultipartReader(Source body, std::string_view content_type);

  // Passes over what is left of the part before. Empty after the last.
  Task<Result<std::optional<Part>>> next_part();
  // The next piece of that part. Empty at its end.
  Task<Result<std::string>> read_some();

 private:
  Task<Result<>> read_more();

  Source body_;
  std::string delimiter_;
  // The first boundary need not follow a line break, and so gets one.
  std::string buffer_ = "\r\n";
};

}  // namespace paddock::e2b
