#include "features/activity/sampler.h"

#include "store/pruning.h"

namespace paddock {
namespace {

constexpr auto shortest_interval = 10s;
// With more sandboxes each is measured less often, so that the samples last for over a day.
constexpr int most_samples_a_second = 10;
constexpr std::int64_t max_samples = 1'000'000;
constexpr std::int64_t max_points = 360;

struct LastSample {
  std::weak_ptr<wire::Mux> guest;  // The host counts anew with each.
  Clock::time_point at;
  std::optional<std::int64_t> cpu_ms;
  Deadline due;
};

}  // namespace

Task<> Sampler::take_sample(SandboxPtr sandbox, Clock::duration interval) {
  auto& last = sandbox->feature_state<LastSample>();
  const GuestConnection guest = sandbox->guest;
  const auto now = co_await sandboxes_.statistics(sandbox);
  const bool is_first = !last.cpu_ms || last.guest.lock() != guest;
  const std::int64_t cpu_ms = now.value_or(Statistics{}).cpu_ms;
  // The first only gives the processor time to count from.
  const LastSample before =
      std::exchange(last, {guest, Clock::now(), cpu_ms, after(is_first && now ? 1s : interval)});
  if (!now || !now->running) last.cpu_ms.reset();
  if (is_first || !last.cpu_ms || retention_ == 0s) co_return;
  const double busy = static_cast<double>(cpu_ms) - static_cast<double>(before.cpu_ms.value_or(0));
  const double cpus = std::clamp(
      busy / static_cast<double>(std::max<std::int64_t>(milliseconds_since(before.at), 1)), 0.0,
      1e6);
  co_await batch_.add(
      {"INSERT INTO samples (at, sandbox_id, cpu_millis, memory_bytes, disk_bytes) VALUES (?, ?, "
       "?, ?, ?)",
       {unix_ms(), sandbox->record().id, std::lround(1000 * cpus), now->memory_bytes,
        now->disk_bytes}});
}

Task<> Sampler::sweep() {
  while (true) {
    co_await prune(store_, "samples", "1",
                   "at < ? OR number <= (SELECT max(number) FROM samples) - ?",
                   {unix_ms() - retention_.count(), max_samples});
    co_await sleep_for(std::clamp<Milliseconds>(retention_, 1s, 1min));
  }
}

Task<> Sampler::run() {
  spawn(sweep());
  while (true) {
    co_await sleep_for(1s);
    std::vector<SandboxPtr> running = sandboxes_.registry.all();
    std::erase_if(running, [](const SandboxPtr& one) {
      return one->record().internal || !one->is_connected();
    });
    const auto interval = std::max<Clock::duration>(
        shortest_interval, 1s * std::ssize(running) / most_samples_a_second);
    std::ranges::sort(running, {},
                      [](const SandboxPtr& one) { return one->feature_state<LastSample>().due; });
    // With room for those that have just started.
    int turns = 2 * most_samples_a_second;
    for (const auto& sandbox : running) {
      auto& last = sandbox->feature_state<LastSample>();
      const bool has_woken = last.due != never && last.guest.lock() != sandbox->guest;
      if (sandbox->is_locked() || (Clock::now() < last.due && !has_woken)) continue;
      if (turns-- == 0) break;
      last.due = never;  // Until its host has answered.
      spawn(take_sample(sandbox, interval));
    }
  }
}

Task<Result<api::GetSamples::Reply>> Sampler::read(std::string sandbox_id, std::int64_t seconds) {
  api::GetSamples::Reply reply{.step_seconds =
                                   std::max<std::int64_t>(shortest_interval.count(),
                                                          (seconds + max_points - 1) / max_points)};
  co_await batch_.settle();
  const auto rows = co_await store_.search(
      {"SELECT max(at), CAST(avg(cpu_millis) AS INTEGER), max(memory_bytes), max(disk_bytes) FROM "
       "samples "
       "WHERE sandbox_id = ?1 AND at > ?2 GROUP BY (at - ?2 - 1) / ?3 ORDER BY 1",
       {std::move(sandbox_id), unix_ms() - (1000 * seconds), 1000 * reply.step_seconds}});
  if (!rows) co_return rows.error();
  for (const auto& row : *rows) {
    const auto column = [&](std::size_t index) { return parse_integer(row[index]).value_or(0); };
    reply.samples.push_back({format_time(column(0)), column(1), column(2), column(3)});
  }
  co_return reply;
}

}  // namespace paddock
