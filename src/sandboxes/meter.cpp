#include "sandboxes/meter.h"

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

void UsageRow::describe(Fields<UsageRow>& fields) {
  fields.required("key", &UsageRow::key);
  fields.optional("repo", &UsageRow::repo);
  fields.required("cpu_seconds", &UsageRow::cpu_seconds);
  fields.required("cost", &UsageRow::cost);
}

Task<Result<>> Meter::load() {
  const auto rows =
      co_await store_.query({"SELECT sandbox_id, sum(cost), max(until) FROM usage WHERE sandbox_id "
                             "IN (SELECT id FROM sandboxes) GROUP BY 1"});
  if (!rows) co_return rows.error();
  for (const auto& row : *rows)
    tabs_[row[0]] = {.counted_until = parse_integer(row[2]).value_or(0),
                     .cost = number_in(row[1]) / nanos};
  for (const auto& sandbox : sandboxes_.registry.all()) {
    const SandboxRecord& record = sandbox->record;
    observe(record);
    // It ran on while the gateway was away.
    Tab& tab = tabs_[record.id];
    if (tab.running_since)
      tab.running_since =
          std::max({tab.counted_until, record.created_unix_ms, record.woke_unix_ms});
  }
  co_return Result<>();
}

void Meter::count(Tab& tab) const {
  if (!tab.running_since) return;
  tab.counted_until = std::max(unix_ms(), *tab.running_since);
  const double cpu_ms = static_cast<double>(tab.counted_until - *tab.running_since) *
                        static_cast<double>(tab.cpu_millis) / 1000;
  tab.running_since = tab.counted_until;
  tab.unsaved_cpu_ms += cpu_ms;
  tab.cost += cpu_ms * rate_ / ms_per_hour;
}

void Meter::observe(const SandboxRecord& record) {
  const auto label = [&](const char* name) {
    return record.labels.contains(name) ? record.labels.at(name) : "";
  };
  Tab& tab = tabs_[record.id];
  count(tab);
  tab.labels = {record.id,         record.workspace,    record.name,       record.owner,
                label("git_repo"), label("git_branch"), label("pr_number")};
  tab.cpu_millis = record.limits.cpu_millis;
  tab.running_since = record.status == Status::running && record.host == local_host
                          ? std::optional(unix_ms())
                          : std::nullopt;
  tab.closed = record.status == Status::deleted;
}

Task<Result<>> Meter::save() {
  constexpr auto sql =
      "INSERT INTO usage (sandbox_id, workspace, sandbox, person, repo, branch, pr, day, cpu_ms, "
      "cost, until) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
      "ON CONFLICT DO UPDATE SET cpu_ms = cpu_ms + excluded.cpu_ms, cost = cost + excluded.cost, "
      "until = excluded.until";
  std::vector<Store::Statement> statements;
  std::map<std::string, Tab> saving;
  for (auto& [id, tab] : tabs_) {
    count(tab);
    if (tab.unsaved_cpu_ms == 0) continue;
    saving[id] = tab;
    const double cpu_ms = std::exchange(tab.unsaved_cpu_ms, 0);
    auto& values = statements.emplace_back(Store::Statement{sql, tab.labels}).parameters;
    values.insert(values.end(),
                  {format_time(tab.counted_until).substr(0, 10), std::lround(cpu_ms),
                   std::lround(cpu_ms * rate_ / ms_per_hour * nanos), tab.counted_until});
  }
  std::erase_if(tabs_, [](const auto& entry) { return entry.second.closed; });
  const auto saved =
      statements.empty() ? Result<>() : co_await store_.change(std::move(statements));
  if (saved) co_return saved;
  for (const auto& [id, tab] : saving) {
    if (const auto [kept, is_new] = tabs_.emplace(id, tab); !is_new)
      kept->second.unsaved_cpu_ms += tab.unsaved_cpu_ms;
  }
  co_return saved;
}

Result<> Meter::check_cap(const SandboxRecord& record) const {
  const auto tab = tabs_.find(record.id);
  if (!record.max_cost || tab == tabs_.end() || tab->second.cost < *record.max_cost) return {};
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
  auto turn = co_await sandbox->transition.acquire();
  const auto capped = check_cap(sandbox->record);
  Result<> stopped;
  if (!capped && sandbox->record.status == Status::running) {
    // A cap holds even against a process that cannot be saved, or a job that has a secret.
    stopped = co_await sandboxes_.lifecycle.hibernate(
        sandbox, Status::stopped, sandboxes_.traits_of(sandbox->record).no_memory.empty());
    if (!stopped) {
      sandbox->exposing_jobs.clear();
      sandbox->record.notice =
          "Its processes could not be saved at its cost cap, and were ended. Its files are kept.";
      stopped = co_await sandboxes_.lifecycle.hibernate(sandbox, Status::stopped, false);
    }
    log("{}: {}", capped.error().cause, stopped ? "stopped" : stopped.error().cause);
  }
  turn.reset();
  std::ignore = co_await save();
  if (const auto tab = tabs_.find(sandbox->record.id); tab != tabs_.end())
    tab->second.stopping = false;
}

Task<> Meter::run() {
  for (int second = 1;; second = (second + 1) % 30) {
    co_await sleep_for(1s);
    for (auto& [id, tab] : tabs_) {
      count(tab);
      const SandboxPtr sandbox =
          tab.running_since && !tab.stopping ? sandboxes_.registry.with_id(id) : nullptr;
      if (!sandbox || check_cap(sandbox->record)) continue;
      tab.stopping = true;
      spawn(stop(sandbox));
    }
    if (auto saved = second == 0 ? co_await save() : Result<>(); !saved)
      log("cannot save the usage: {}", saved.error().cause);
  }
}

Task<Result<std::vector<UsageRow>>> Meter::usage(Caller caller, UsageQuery query) {
  static const StringMap columns{{"repo", "repo, ''"},
                                 {"branch", "branch, repo"},
                                 {"pr", "pr, repo"},
                                 {"sandbox", "sandbox, ''"},
                                 {"person", "person, ''"}};
  if (auto saved = co_await save(); !saved) co_return saved.error();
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
