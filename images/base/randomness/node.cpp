// The `node` program, which is only a call of its library, but with uncached.cjs loaded first.

#include <unistd.h>

#include <cstdlib>
#include <string>

namespace node {
int Start(int count, char** arguments);
}

int main(int count, char** arguments) {
  const std::string script = "/usr/lib/paddock/uncached.cjs";
  const char* own = std::getenv("NODE_OPTIONS");
  std::string options = own != nullptr ? own : "";
  for (int index = 1; index < count; ++index) {
    if (arguments[index][0] == '-') options += arguments[index];
  }
  // These forbid or cannot have such a script.
  bool is_possible = ::access(script.c_str(), R_OK) == 0;
  for (const char* mode : {"-permission", "-policy", "-snapshot", "-sea-"})
    is_possible = is_possible && options.find(mode) == std::string::npos;

  if (is_possible) {
    const std::string all = "--require " + script + (own != nullptr ? " " + std::string(own) : "");
    ::setenv("NODE_OPTIONS", all.c_str(), 1);
  }
  return node::Start(count, arguments);
}
