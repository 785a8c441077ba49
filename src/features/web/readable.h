#pragma once

// From the bytes of a page to its text. An HTML parser can take quadratic time on hostile input,
// so that happens in a child with limits.

#include "base/fields.h"
#include "base/units.h"

namespace paddock {

// As it is sent, and again once it is decompressed.
inline constexpr std::size_t max_page_bytes = 10 * mib;

struct RawPage {
  std::string url;
  std::string content_type;
  std::string content_encoding;

  static void describe(Fields<RawPage>& fields);
};

struct Readable {
  std::string title;
  std::string text;

  static void describe(Fields<Readable>& fields);
};

Result<Readable> read_page(const RawPage& page, std::string bytes);
// Blocks.
Result<Readable> read_in_child(const RawPage& page, std::string_view bytes);

// The child is this program, with this argument.
inline constexpr std::string_view page_reader_argument = "--page-reader";
int run_page_reader();

}  // namespace paddock
