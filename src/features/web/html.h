#pragma once

#include "features/web/readable.h"

namespace paddock {

// What a reader would see, as light Markdown. `html` is UTF-8, and `url` is where it came from.
Readable html_to_text(const std::string& html, const std::string& url);

}  // namespace paddock
