#pragma once

// The few protobuf messages of CRIU's RPC that we use, and its log. Pure functions.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace paddock {

enum class CriuAction : std::uint8_t { dump, restore };

// All options but these come from the file `config`, written as on CRIU's command line.
std::string criu_request(CriuAction action, pid_t pid, std::string images, std::string config);
std::string criu_hook_answer(bool success);

struct CriuReply {
  bool success = false;
  std::string hook;  // Empty in the last reply.
  pid_t pid = 0;
};

std::optional<CriuReply> parse_criu_reply(std::string_view bytes);

struct CriuFailure {
  std::string reason;
  std::vector<pid_t> numbers;  // Those in its errors, process ids among them; the likeliest first.
};

CriuFailure read_criu_log(std::string_view log);

}  // namespace paddock
