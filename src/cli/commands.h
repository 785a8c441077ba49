#pragma once

// The verbs of `paddock`. Each gives the exit code.

#include <vector>

#include "base/task.h"
#include "cli/console.h"

namespace paddock::cli {

struct ServeArguments {
  std::string listen;
  std::string config;
  bool any_port = false;
  bool check = false;
};

struct RunArguments {
  std::vector<std::string> command;
  std::vector<std::string> env;
  std::string profile;
  std::string size;
  std::string image;
  std::int64_t timeout_seconds = 3600;
};

int serve_command(const Common& common, const ServeArguments& args);
int reset_command(const Common& common, bool confirmed);
int logout_command(const Common& common);

Task<int> mcp_command(Common common, std::string toolsets);
Task<int> run_command(Common common, RunArguments args);
Task<int> image_build_command(Common common, std::string name, bool force);
Task<int> doctor_command(Common common);
Task<int> login_command(Common common, std::string url);

}  // namespace paddock::cli
