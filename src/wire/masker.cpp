#include "wire/masker.h"

#include <algorithm>
#include <utility>

namespace paddock::wire {
namespace {

// Searches the original, since one secret may overlap another. Gives where the last one ends that
// begins before `limit`.
std::size_t cover(std::string_view original, std::string& text,
                  const std::vector<std::string>& secrets, std::size_t limit) {
  std::size_t reach = 0;
  for (const auto& secret : secrets) {
    std::size_t covered = 0;
    for (auto at = original.find(secret); at < limit && !secret.empty();
         at = original.find(secret, at + 1)) {
      const std::size_t from = std::max(at, covered);
      covered = at + secret.size();
      text.replace(from, covered - from, covered - from, '*');
    }
    reach = std::max(reach, covered);
  }
  return reach;
}

std::size_t last_word(std::string_view text, const std::vector<std::string>& secrets) {
  std::size_t longest = 0;
  for (const auto& secret : secrets) longest = std::max(longest, secret.size());
  const auto is_letter = [&](char c) {
    return (c > ' ' && c <= '~') || std::ranges::any_of(secrets, [&](const auto& secret) {
             return secret.find(c) != std::string::npos;
           });
  };
  std::size_t start = text.size();
  while (start > 0 && text.size() - start + 1 < longest && is_letter(text[start - 1])) --start;
  return start;
}

std::size_t open_end(std::string_view text, const std::vector<std::string>& secrets) {
  std::size_t start = text.size();
  for (const std::string_view secret : secrets) {
    for (auto at = text.size() - std::min(text.size(), secret.size() - 1); at < start; ++at) {
      if (secret.starts_with(text.substr(at))) start = at;
    }
  }
  return start;
}

}  // namespace

bool mask(std::string& text, const std::vector<std::string>& secrets) {
  const bool found = std::ranges::any_of(
      secrets, [&](const auto& secret) { return text.find(secret) != std::string::npos; });
  if (found) cover(std::string(text), text, secrets, text.size());
  return found;
}

std::string Masker::pass(std::string_view piece) {
  const std::string original = std::exchange(held_, {}).append(piece);
  const std::size_t cut =
      (holding_ == Holding::last_word ? last_word : open_end)(original, secrets_);
  std::string text = original;
  text.replace(0, hidden_, hidden_, '*');
  const std::size_t reach = cover(original, text, secrets_, cut);
  has_masked_ = has_masked_ || reach > 0;
  hidden_ = std::max({hidden_, reach, cut}) - cut;
  held_ = original.substr(cut);
  text.resize(cut);
  return text;
}

std::string Masker::finish() {
  std::string text = std::exchange(held_, {});
  has_masked_ = mask(text, secrets_) || has_masked_;
  text.replace(0, hidden_, hidden_, '*');
  hidden_ = 0;
  return text;
}

}  // namespace paddock::wire
