#include "features/usage/meter.h"

#include <cmath>

#include "base/log.h"

namespace paddock {
namespace {

constexpr double ms_per_hour = 3'600'000;
constexpr double nanos = 1e9;  // Costs are stored in billionths.

double number_in(const std::string& text) {
  return static_cast<double>(parse_integer(text).value_or(0));
}

}  // namespace

Task<Result<>> Meter::load() {
  const auto rows =
      co_await store_.query({"SELECT sandbox_id, sum(cost), max(until) FROM usage WHERE sandbox_id "
                             "IN (SELECT id FROM sandboxes) GROUP BY 1"});
  if (!rows) co_return rows.error();
  counters_.clear();  // The recovery has been heard of, but is not to be counted from.
  for (const auto& row : *rows)
    counters_[row[0]] = {.counted_until = parse_integer(row[2]).value_or(0),
                         .cost = number_in(row[1]) / nanos};
  for (const auto& sandbox : sandboxes_.registry.all()) {
    const SandboxRecord& record = sandbox->record();
    observe(record);
    // It ran on while the gateway was away.
    UsageCounter& counter = counters_[record.id];
    if (counter.running_since)
      counter.running_since =
          std::max({counter.counted_until, record.created_unix_ms, record.woke_unix_ms});
  }
  co_return Result<>();
}

void Meter::count(UsageCounter& counter) const {
  if (!counter.running_since) return;
  counter.counted_until = std::max(unix_ms(), *counter.running_since);
  const double cpu_ms = static_cast<double>(counter.counted_until - *counter.running_since) *
                        static_cast<double>(counter.cpu_millis) / 1000;
  counter.running_since = counter.counted_until;
  counter.unsaved_cpu_ms += cpu_ms;
  counter.cost += cpu_ms * rate_ / ms_per_hour;
}

void Meter::observe(const SandboxRecord& record) {
  const auto label = [&](const char* name) {
    return record.labels.contains(name) ? record.labels.at(name) : "";
  };
  UsageCounter& counter = counters_[record.id];
  count(counter);
  counter.labels = {record.id,         record.workspace,    record.name,       record.owner,
                    label("git_repo"), label("git_branch"), label("pr_number")};
  counter.cpu_millis = record.limits.cpu_millis;
  counter.running_since =
      record.status == Status::running && sandboxes_.capabilities_of(record).is_metered
          ? std::optional(unix_ms())
          : std::nullopt;
  counter.closed = record.status == Status::deleted;
}

Task<Result<>> Meter::save() {
  constexpr auto sql =
      "INSERT INTO usage (sandbox_id, workspace, sandbox, person, repo, branch, pr, day, cpu_ms, "
      "cost, until) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
      "ON CONFLICT DO UPDATE SET cpu_ms = cpu_ms + excluded.cpu_ms, cost = cost + excluded.cost, "
      "until = excluded.until";
  std::vector<Store::Statement> statements;
  std::map<std::string, UsageCounter> saving;
  for (auto& [id, counter] : counters_) {
    count(counter);
    if (counter.unsaved_cpu_ms == 0) continue;
    saving[id] = counter;
    const double cpu_ms = std::exchange(counter.unsaved_cpu_ms, 0);
    auto& values = statements.emplace_back(Store::Statement{sql, counter.labels}).parameters;
    values.insert(values.end(),
                  {format_time(counter.counted_until).substr(0, 10), std::lround(cpu_ms),
                   std::lround(cpu_ms * rate_ / ms_per_hour * nanos), counter.counted_until});
  }
  std::erase_if(counters_, [](const auto& entry) { return entry.second.closed; });
  if (statements.empty()) co_return Result<>();
  const auto saved = co_await store_.change(std::move(statements));
  if (saved) co_return saved;
  for (const auto& [id, counter] : saving) {
    if (const auto [kept, is_new] = counters_.emplace(id, counter); !is_new)
      kept->second.unsaved_cpu_ms += counter.unsaved_cpu_ms;
  }
  co_return saved;
}

Result<> Meter::check_cap(const SandboxRecord& record) const {
  const auto counter = counters_.find(record.id);
  if (!record.max_cost || counter == counters_.end() || counter->second.cost < *record.max_cost)
    return {};
  return Error{Code::exhausted,
               fmt::format("{} has reached its cost cap of {:g}", record.name, *record.max_cost),
               fmt::format("Raise that with `paddock update {} --max-cost`.", record.name)};
}

Result<> Meter::expect_rate() const {
  if (rate_ > 0) return {};
  return Error{Code::conflict, "nothing has a cost here, so a cap would never be reached",
               "An administrator can set metering.rate."};
}

Task<> Meter::stop(SandboxPtr sandbox) {
  if (const auto within = check_cap(sandbox->record()); !within)
    announce_rarely(sandboxes_.registry.hooks(), *sandbox,
                    {EventType::limit_hit, within.error().text()});
  std::ignore = co_await sandboxes_.registry.before_stop(sandbox);
  auto lock = co_await SandboxLock::acquire_eventually(sandbox);
  const auto capped = check_cap(sandbox->record());
  Result<> stopped;
  if (!capped && sandbox->record().status == Status::running) {
    // A cap holds even against a process that cannot be saved, or a job that has a secret.
    stopped = co_await sandboxes_.lifecycle.hibernate(
        lock, Status::stopped, most_that_is_kept(sandboxes_.capabilities_of(sandbox->record())));
    if (!stopped) {
      sandbox->exposing_jobs.clear();
      SandboxRecord record = sandbox->record();
      record.notice =
          "Its processes could not be saved at its cost cap, and were ended. Its files are kept.";
      sandboxes_.registry.update_in_memory(lock, std::move(record));
      stopped = co_await sandboxes_.lifecycle.hibernate(lock, Status::stopped, Keep::files);
    }
    log("{}: {}", capped.error().cause, stopped ? "stopped" : stopped.error().cause);
  }
  lock.release();
  std::ignore = co_await save();
  if (const auto counter = counters_.find(sandbox->record().id); counter != counters_.end())
    counter->second.stopping = false;
}

Task<> Meter::run() {
  for (int second = 1;; second = (second + 1) % 30) {
    co_await sleep_for(1s);
    for (auto& [id, counter] : counters_) {
      count(counter);
      const SandboxPtr sandbox =
          counter.running_since && !counter.stopping ? sandboxes_.registry.with_id(id) : nullptr;
      if (!sandbox || check_cap(sandbox->record())) continue;
      counter.stopping = true;
      spawn(stop(sandbox));
    }
    if (second != 0) continue;
    if (auto saved = co_await save(); !saved) log("cannot save the usage: {}", saved.error().cause);
  }
}

Task<Result<std::vector<UsageRow>>> Meter::usage(Caller caller, UsageQuery query) {
  static const StringMap columns{{"repo", "repo, ''"},
                                 {"branch", "branch, repo"},
                                 {"pr", "pr, repo"},
                                 {"sandbox", "sandbox, ''"},
                                 {"person", "person, ''"}};
  CO_RETURN_IF_ERROR(co_await save());
  const Store::Statement select{
      fmt::format("SELECT {}, sum(cpu_ms), sum(cost) FROM usage WHERE workspace = ? AND day "
                  "BETWEEN ? AND ? AND (? OR person = ?) GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 1000",
                  columns.at(query.by)),
      {caller.workspace, query.since, query.until.empty() ? "9999" : query.until,
       caller.scope == Scope::admin ? 1 : 0, caller.person}};
  const auto rows = co_await store_.search(select);
  if (!rows) co_return rows.error();
  std::vector<UsageRow> usage;
  for (const auto& row : *rows)
    usage.push_back({row[0], row[1], number_in(row[2]) / 1000, number_in(row[3]) / nanos});
  co_return usage;
}

}  // namespace paddock
