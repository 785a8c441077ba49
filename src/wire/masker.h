#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace paddock::wire {

// Overwrites secrets with as many stars, so that offsets and lengths stay true. Gives whether
// there was one.
bool mask(std::string& text, const std::vector<std::string>& secrets);

// The same for a stream, in which a secret may lie across pieces.
class Masker {
 public:
  // Which end of a piece waits for the next.
  enum class Holding : std::uint8_t {
    start_of_secret,
    // Whatever its letters are. A reader who can have its own text echoed would otherwise learn a
    // secret letter by letter, from what is late.
    last_word,
  };

  Masker() = default;
  explicit Masker(std::vector<std::string> secrets, Holding holding = Holding::start_of_secret)
      : secrets_(std::move(secrets)), holding_(holding) {}

  std::string pass(std::string_view piece);
  std::string finish();
  [[nodiscard]] bool has_masked() const { return has_masked_; }

 private:
  std::vector<std::string> secrets_;
  Holding holding_ = Holding::start_of_secret;
  std::string held_;
  std::size_t hidden_ = 0;  // How much of `held_` belongs to a secret that came before.
  bool has_masked_ = false;
};

}  // namespace paddock::wire
