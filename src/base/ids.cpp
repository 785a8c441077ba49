#include "base/ids.h"

#include <sys/random.h>

#include <cstdlib>

namespace paddock {
namespace {

constexpr std::string_view alphabet = "0123456789abcdefghjkmnpqrstvwxyz";
constexpr std::size_t id_length = 16;

}  // namespace

std::string random_text(std::size_t length) {
  std::string text(length, '\0');
  // Up to 256 bytes always arrive whole. A guessable key would be worse than stopping.
  if (::getrandom(text.data(), length, 0) != static_cast<ssize_t>(length)) std::abort();
  for (char& c : text) c = alphabet[static_cast<unsigned char>(c) % alphabet.size()];
  return text;
}

std::string new_id(std::string_view prefix) {
  return std::string(prefix) + '_' + random_text(id_length);
}

bool is_id(std::string_view text, std::string_view prefix) {
  return text.size() == prefix.size() + 1 + id_length && text.starts_with(prefix) &&
         text[prefix.size()] == '_' &&
         text.find_first_not_of(alphabet, prefix.size() + 1) == std::string_view::npos;
}

}  // namespace paddock
