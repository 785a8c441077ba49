#pragma once

// What commands print.

#include "base/json.h"
#include "os/process.h"

namespace paddock::cli {

// Options that every command takes.
struct Common {
  std::string state_dir;
  bool json = false;
};

void print(std::string_view text);
// On standard error, so that it never mixes with a result.
void remark(std::string_view text);
void print_json(const json::value& value);

// Prints the value for programs, or else the rest for people. Gives the exit code 0.
int show(const Common& common, const json::value& value, std::string_view line);
int show(const Common& common, const json::value& value, const std::vector<Strings>& table);

// A sandbox's text, unable to drive a terminal on standard output.
std::string harmless(std::string text);

// Reports the error, and gives the exit code for it.
int fail(const Common& common, const Error& error);

// `remedy` is for one who is not root.
Result<> require_root(std::string remedy);

}  // namespace paddock::cli
