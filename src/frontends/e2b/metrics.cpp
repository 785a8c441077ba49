
#include <algorithm>
#include <cmath>
#include <deque>

#include "frontends/e2b/responses.h"
#include "frontends/e2b/routes.h"
#include "frontends/e2b/sandbox_views.h"
#include "frontends/e2b/settings.h"
#include "frontends/e2b/tokens.h"

namespace paddock::e2b {
namespace {

constexpr auto interval = 5s;
// With over a hundred sandboxes, each is measured less often.
constexpr auto pause_between_sandboxes = 50ms;
constexpr std::size_t kept_samples = 720;
constexpr std::int64_t shortest_gap_ms = 1000;

struct Sample {
  std::int64_t unix_ms = 0;
  std::int64_t cpu_ms = 0;
  double cpu_percent = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t cached_bytes = 0;
  std::int64_t disk_bytes = 0;
  Limits limits;
};

// Those of the last hour. They are kept only in memory.
struct Samples {
  std::deque<Sample> all;
};

Task<Result<>> take_sample(Session session, SandboxPtr sandbox) {
  const auto now =
      co_await session.call("sandbox_stats", {{"sandbox", sandbox->record().id}}, {.quiet = true});
  if (!now) co_return now.error();
  const SandboxRecord& record = sandbox->record();
  auto& samples = sandbox->feature_state<Samples>().all;
  Sample sample{.unix_ms = unix_ms(),
                .cpu_ms = number_in(*now, "cpu_ms"),
                .memory_bytes = number_in(*now, "memory_bytes"),
                .cached_bytes = number_in(*now, "cached_bytes"),
                .disk_bytes = number_in(*now, "disk_bytes"),
                .limits = record.limits};
  if (record.status != Status::running ||
      (!samples.empty() && sample.unix_ms < samples.back().unix_ms + shortest_gap_ms))
    co_return Result<>();

  // The counter begins again at each wake.
  const Sample start{.unix_ms = std::max(record.created_unix_ms, record.woke_unix_ms)};
  const Sample& before =
      samples.empty() || samples.back().unix_ms < start.unix_ms ? start : samples.back();
  const auto available = static_cast<double>(
      std::max<std::int64_t>(sample.unix_ms - before.unix_ms, 1) * record.limits.cpu_millis);
  const double share = 1000.0 * static_cast<double>(sample.cpu_ms - before.cpu_ms) / available;
  sample.cpu_percent = std::round(10'000 * std::clamp(share, 0.0, 1.0)) / 100;
  samples.push_back(sample);
  if (samples.size() > kept_samples) samples.pop_front();
  co_return Result<>();
}

Task<> try_sample(Session session, SandboxPtr sandbox) {
  std::ignore = co_await take_sample(std::move(session), std::move(sandbox));
}

Answer read_metrics(Request& request) {
  const auto start = number_parameter(request.exchange.target(), "start");
  const auto end = number_parameter(request.exchange.target(), "end");
  if (!start || !end) co_return (start ? end : start).error();
  const auto sandbox = find_sandbox(request, request.parts[0]);
  if (!sandbox) co_return sandbox.error();
  CO_RETURN_IF_ERROR(co_await take_sample(request, *sandbox));

  json::array metrics;
  for (const Sample& sample : (*sandbox)->feature_state<Samples>().all) {
    const std::int64_t seconds = sample.unix_ms / 1000;
    if (seconds < start->value_or(0) || seconds > end->value_or(INT64_MAX)) continue;
    metrics.push_back({{"timestamp", format_time(sample.unix_ms)},
                       {"timestampUnix", seconds},
                       {"cpuCount", cpu_count(sample.limits)},
                       {"cpuUsedPct", sample.cpu_percent},
                       {"memUsed", sample.memory_bytes},
                       {"memTotal", sample.limits.memory_bytes},
                       {"memCache", sample.cached_bytes},
                       {"diskUsed", sample.disk_bytes},
                       {"diskTotal", sample.limits.disk_bytes}});
  }
  co_return http::json_response(200, metrics);
}

}  // namespace

Routes metric_routes() { return {{"GET /sandboxes/*/metrics", &read_metrics}}; }

Task<> sample_metrics(const Services& services) {
  for (Deadline next = after(interval);; next = std::max(next + interval, Clock::now())) {
    co_await sleep_for(next - Clock::now());
    for (const SandboxPtr& sandbox : services.sandboxes.registry.all()) {
      const SandboxRecord& record = sandbox->record();
      if (record.status != Status::running || !record.own.annotations.contains(settings_key))
        continue;
      // Apart, since a host that a workspace brought could keep all others waiting.
      spawn(try_sample(owner_of(services, record), sandbox));
      co_await sleep_for(pause_between_sandboxes);
    }
  }
}

}  // namespace paddock::e2b
