#pragma once

#include "base/fields.h"

namespace paddock {

struct Picture {
  std::string mime_type;
  std::string data;  // In base64.

  static void describe(Fields<Picture>& fields) {
    fields.required("mime_type", &Picture::mime_type)
        .one_of({"image/png", "image/jpeg", "image/gif", "image/webp"});
    fields.required("data", &Picture::data).max_bytes(5'000'000);
  }
};

}  // namespace paddock
