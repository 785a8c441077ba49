#include "hosts/local/resource_views.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/units.h"

namespace paddock {

std::string meminfo_view(std::string_view machine, const MemoryUse& use) {
  const Names lines = split(machine, '\n');
  const auto amount = [](std::string_view line) {
    const Names words = split(line, ' ');
    return words.size() < 2 ? 0 : parse_integer(words[1]).value_or(0);
  };
  const std::int64_t total =
      std::min(use.limit / kib, lines.empty() ? INT64_MAX : amount(lines[0]));
  const std::int64_t held = std::min(use.held / kib, total);
  const std::int64_t used = std::clamp(use.used / kib, held, total);
  const std::map<std::string_view, std::int64_t> own{
      {"MemTotal:", total},     {"MemFree:", total - used}, {"MemAvailable:", total - held},
      {"Cached:", used - held}, {"Active:", held},          {"Inactive:", used - held},
      {"Active(anon):", held},  {"AnonPages:", held},       {"Inactive(file):", used - held},
      {"CommitLimit:", total},  {"Committed_AS:", held}};

  std::string text;
  for (const auto line : lines) {
    const auto key = line.substr(0, line.find(':') + 1);
    std::int64_t value = own.contains(key) ? own.at(key) : 0;
    if (key == "Hugepagesize:" || key == "VmallocTotal:") value = amount(line);
    text += fmt::format("{:<15} {:>8}{}\n", key, value, line.ends_with("kB") ? " kB" : "");
  }
  return text;
}

std::string cpuinfo_view(std::string_view machine, const CpuList& cpus) {
  std::string text;
  bool is_shown = true;
  std::int64_t core = -1;
  for (const auto line : split(machine, '\n')) {
    const auto key = line.substr(0, line.find(':') + 1);
    const auto name = trim(key.substr(0, key.size() - 1));
    if (name == "processor") {
      is_shown =
          std::ranges::count(cpus, parse_integer(trim(line.substr(key.size()))).value_or(-1)) > 0;
      if (is_shown && ++core > 0) text += '\n';
    }
    if (!is_shown) continue;
    // One socket, with a core for each CPU.
    const std::map<std::string_view, std::int64_t> topology{{"physical id", 0},
                                                            {"siblings", std::ssize(cpus)},
                                                            {"core id", core},
                                                            {"cpu cores", std::ssize(cpus)}};
    text += topology.contains(name) ? fmt::format("{} {}\n", key, topology.at(name))
                                    : fmt::format("{}\n", line);
  }
  return text + '\n';
}

std::string stat_view(std::string_view machine, const CpuList& cpus, std::int64_t cpu_ms,
                      std::int64_t uptime_ms) {
  constexpr std::int64_t ms_per_tick = 10;
  const std::int64_t count = std::ssize(cpus);
  const std::int64_t busy = cpu_ms / count / ms_per_tick;
  const std::int64_t idle = std::max((uptime_ms / ms_per_tick) - busy, 0L);
  std::string text = fmt::format("cpu  {} 0 0 {} 0 0 0 0 0 0\n", count * busy, count * idle);
  for (const int cpu : cpus) text += fmt::format("cpu{} {} 0 0 {} 0 0 0 0 0 0\n", cpu, busy, idle);
  text += "intr 0";
  for (const auto line : split(machine, '\n')) {
    if (!line.starts_with("cpu") && !line.starts_with("intr")) text.append("\n").append(line);
  }
  // So that it seldom grows between a program's first read and the one that looks for the end.
  return text.append(255 - (text.size() % 256), ' ') + '\n';
}

std::string cpu_ranges(const CpuList& cpus) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", cpus[first]);
    if (last > first) text += fmt::format("-{}", cpus[last]);
  }
  return text + '\n';
}

}  // namespace paddock
