#pragma once

#include <string>
#include <vector>

namespace paddock::wire {

// Overwrites secrets with as many stars, so that offsets and lengths stay true. Gives whether
// there was one.
bool mask(std::string& text, const std::vector<std::string>& secrets);

// The same for a stream, in which a secret may lie across pieces.
class Masker {
 public:
  Masker() = default;
  explicit Masker(std::vector<std::string> secrets) : secrets_(std::move(secrets)) {}

  // Holds back only an end that could be the beginning of a secret.
  std::string pass(std::string_view piece);
  std::string finish();
  [[nodiscard]] bool has_masked() const { return has_masked_; }

 private:
  std::vector<std::string> secrets_;
  std::string held_;
  std::size_t hidden_ = 0;  // How much of `held_` belongs to a secret that came before.
  bool has_masked_ = false;
};

}  // namespace paddock::wire
