#include "guest/held_processes.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "wire/guest_protocol.h"

namespace paddock::guest {
namespace {

using namespace std::string_literals;

// It has the ids of those that were stopped, each written before its signal.
std::string list_path() { return std::string(wire::guest_spool_path) + "/held"; }

struct Thread {
  bool is_still = true;
  std::int64_t started = 0;
};

// The command comes before the fields, and may hold any character.
Thread read_thread(const std::string& folder) {
  const std::string text = read_file(folder + "/stat").value_or("");
  const Names fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  if (fields.size() < 20) return {};
  return {fields[0].find_first_of("TtZX") == 0, parse_integer(fields[19]).value_or(0)};
}

bool is_exempt(pid_t id) {
  return id <= 1 || id == ::getpid() ||
         read_file(fmt::format("/proc/{}/cmdline", id)).value_or("") ==
             wire::container_guest_path + "\0--attach\0"s;
}

// Parents come first, so that no shell sees its job stop.
std::vector<pid_t> moving_processes() {
  std::set<std::pair<std::int64_t, pid_t>> found;
  for (const auto& name : list_folder("/proc")) {
    const auto id = static_cast<pid_t>(parse_integer(name).value_or(0));
    if (is_exempt(id)) continue;
    for (const auto& thread : list_folder("/proc/" + name + "/task")) {
      if (!read_thread(fmt::format("/proc/{}/task/{}", id, thread)).is_still)
        found.emplace(read_thread("/proc/" + name).started, id);
    }
  }
  std::vector<pid_t> ids;
  ids.reserve(found.size());
  for (const auto& entry : found) ids.push_back(entry.second);
  return ids;
}

}  // namespace

Result<> hold_processes() {
  // A pod that only holds a claim has no writers, and several readers at once.
  if (!read_file("/proc/1/cmdline").value_or("").starts_with(wire::container_guest_path)) return {};
  const auto list = open_file(list_path(), O_WRONLY | O_CREAT | O_APPEND);
  if (!list) return list.error();

  std::set<pid_t> held;
  Result<> outcome;
  const auto all_are_still = [&] {
    const auto moving = moving_processes();
    for (const pid_t id : moving) {
      if (outcome && held.insert(id).second)
        outcome = write_all(list->get(), fmt::format("{}\n", id), list_path());
      if (outcome) ::kill(id, SIGSTOP);
    }
    return moving.empty() || !outcome;
  };
  // One that is left by then waits in the kernel, as for a stopped child of vfork, and stops before
  // it takes another step.
  poll_until(all_are_still, 5s);
  return outcome;
}

void release_held_processes() {
  const std::string list = read_file(list_path()).value_or("");
  Names ids = split(list, '\n');
  std::ranges::reverse(ids);
  for (const auto line : ids) {
    if (const auto id = parse_integer(line).value_or(0); id > 1)
      ::kill(static_cast<pid_t>(id), SIGCONT);
  }
  ::unlink(list_path().c_str());
}

}  // namespace paddock::guest
