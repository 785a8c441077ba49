#include "operations/metrics.h"

#include <fmt/core.h>
#include <unistd.h>

#include <ctime>

#include "base/files.h"
#include "base/version.h"
#include "sandboxes/sandboxes.h"

namespace paddock {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

template <class Number>
std::string single(std::string_view name, std::string_view type, std::string_view help,
                   Number value) {
  return fmt::format("{}{} {}\n", heading(name, type, help), name, value);
}

std::string by_status(std::string_view name, std::string_view help,
                      const std::map<std::string_view, int>& counts) {
  std::string text = heading(name, "gauge", help);
  for (const auto& [status, count] : counts)
    text += fmt::format("{}{{status=\"{}\"}} {}\n", name, status, count);
  return text;
}

std::string sandboxes_text(const Sandboxes& sandboxes) {
  std::map<std::string_view, int> counts{
      {"starting", 0}, {"running", 0}, {"sleeping", 0}, {"stopped", 0}, {"failed", 0}};
  for (const auto& sandbox : sandboxes.registry.all())
    ++counts[status_name(sandbox->record.status)];
  std::map<std::string_view, int> hosts{{"online", 1}, {"offline", 0}};
  for (const auto& entry : sandboxes.hosts.records().all()) {
    const auto& [workspace, name] = entry.first;
    const SandboxRecord there{.workspace = workspace, .host = name};
    ++hosts[sandboxes.hosts.online(there.host_key()) ? "online" : "offline"];
  }
  return by_status("paddock_sandboxes", "Sandboxes.", counts) +
         by_status("paddock_hosts", "Hosts, with the local one.", hosts);
}

std::int64_t resident_bytes() {
  const std::string pages = read_file("/proc/self/statm").value_or("0 0");
  return parse_integer(split(pages, ' ').at(1)).value_or(0) * ::sysconf(_SC_PAGESIZE);
}

}  // namespace

void Metrics::count(std::string_view operation, std::string_view code, Clock::duration took) {
  Calls& calls = calls_[operation];
  const double seconds = std::chrono::duration<double>(took).count();
  ++calls.by_code[code];
  ++calls.count;
  calls.seconds += seconds;
  for (std::size_t i = 0; i < bounds.size(); ++i)
    calls.within.at(i) += seconds <= bounds.at(i) ? 1 : 0;
}

std::string Metrics::calls_text() const {
  std::string totals = heading("paddock_calls_total", "counter", "Calls that have ended.");
  std::string times = heading("paddock_call_seconds", "histogram", "How long calls took.");
  for (const auto& [operation, calls] : calls_) {
    const std::string label = fmt::format("operation=\"{}\"", operation);
    for (const auto& [code, count] : calls.by_code)
      totals += fmt::format("paddock_calls_total{{{},code=\"{}\"}} {}\n", label, code, count);
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      times += fmt::format("paddock_call_seconds_bucket{{{},le=\"{}\"}} {}\n", label, bounds.at(i),
                           calls.within.at(i));
    }
    times += fmt::format(
        "paddock_call_seconds_bucket{{{0},le=\"+Inf\"}} {1}\n"
        "paddock_call_seconds_sum{{{0}}} {2}\npaddock_call_seconds_count{{{0}}} {1}\n",
        label, calls.count, calls.seconds);
  }
  return totals + times;
}

std::string Metrics::text(const Sandboxes& sandboxes) const {
  return heading("paddock_build_info", "gauge", "The release.") +
         fmt::format("paddock_build_info{{version=\"{}\"}} 1\n", paddock_version) +
         sandboxes_text(sandboxes) + calls_text() +
         single("paddock_reload_failed", "gauge", "Whether the last reload was refused.",
                settings_failed ? 1 : 0) +
         single("process_start_time_seconds", "gauge", "When the gateway started.",
                started_unix_ms_ / 1000) +
         single("process_cpu_seconds_total", "counter", "The gateway's own CPU time.",
                static_cast<double>(std::clock()) / CLOCKS_PER_SEC) +
         single("process_resident_memory_bytes", "gauge", "The gateway's own memory.",
                resident_bytes());
}

}  // namespace paddock
