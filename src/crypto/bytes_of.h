#pragma once

#include <string>

namespace paddock {

// A string's bytes, as OpenSSL takes them.
inline unsigned char* bytes_of(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace paddock
