#pragma once

#include <string>

#include "base/result.h"
#include "base/text.h"

namespace paddock {

// Reads the server names in the beginning of a TLS connection, piece by piece. The input may be
// hostile, and may turn out to be no TLS.
class TlsHello {
 public:
  enum class State : std::uint8_t { incomplete, complete, other_protocol };

  static bool may_begin_with(char byte) { return byte >= 20 && byte <= 23; }

  Result<State> feed(std::string_view bytes);
  // Once it is complete. They point into this object.
  [[nodiscard]] const Names& server_names() const { return names_; }

 private:
  Result<State> read_message();

  std::string records_;  // An unfinished one.
  std::string message_;
  Names names_;
};

}  // namespace paddock
