#pragma once

#include <termios.h>

#include <optional>

#include "wire/guest_protocol.h"

namespace paddock::cli {

// While it lasts, every key goes to the program that reads standard input, Ctrl-C too.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

 private:
  std::optional<termios> saved_;
};

// The default size if there is no terminal.
wire::TerminalSize terminal_size();

}  // namespace paddock::cli
