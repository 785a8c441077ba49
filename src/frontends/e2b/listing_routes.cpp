#include <algorithm>

#include "frontends/e2b/filters.h"
#include "frontends/e2b/responses.h"
#include "frontends/e2b/routes.h"
#include "frontends/e2b/sandbox_views.h"
#include "frontends/e2b/template_names.h"

namespace paddock::e2b {
namespace {

struct Filter {
  bool running = false;
  bool paused = false;
  std::string template_id;
  std::int64_t started_after = INT64_MIN;
  StringMap metadata;

  [[nodiscard]] bool takes(const SandboxRecord& record) const {
    const auto is_label = [&](const auto& wanted) {
      const auto found = record.labels.find(wanted.first);
      return found != record.labels.end() && found->second == wanted.second;
    };
    return !record.own.annotations.contains(helper_key) && record.status != Status::failed &&
           (record.status == Status::stopped ? paused : running) &&
           record.created_unix_ms >= started_after && std::ranges::all_of(metadata, is_label) &&
           (template_id.empty() || template_id == template_id_of(record));
  }
};

Result<Filter> filter_of(const Request& request, std::string_view default_states) {
  Filter filter;
  std::string states;
  for (const auto& [name, value] : request.exchange.target().query) {
    if (name == "state") states += value + ",";
  }
  for (const auto state : split(states.size() <= 1 ? default_states : states, ',')) {
    if (state != "running" && state != "paused")
      return Error{Code::invalid_argument, quote(state) + " is not a state",
                   "Use running or paused."};
    (state == "running" ? filter.running : filter.paused) = true;
  }
  filter.template_id =
      TemplateName::parse(request.parameter("template"), request.caller.workspace).name;
  if (const std::string text = request.parameter("startedAfter"); !text.empty()) {
    const auto time = parse_time(text);
    if (!time) return time.error();
    filter.started_after = *time;
  }
  auto metadata = parse_metadata_filter(request.parameter("metadata"));
  if (!metadata) return metadata.error();
  filter.metadata = std::move(*metadata);
  return filter;
}

Answer list(std::string_view default_states, Request& request) {
  const auto filter = filter_of(request, default_states);
  if (!filter) co_return filter.error();
  const std::string order = request.parameter("order");
  if (!order.empty() && order != "asc" && order != "desc")
    co_return Error{Code::invalid_argument, quote(order) + " is not an order", "Use asc or desc."};

  std::vector<Listed> all;
  std::string cursor;
  do {
    const auto page = co_await request.call("sandbox_list", {{"cursor", cursor}});
    if (!page) co_return page.error();
    for (const auto& view : member(*page, "sandboxes").as_array()) {
      const SandboxPtr sandbox = request.services.sandboxes.registry.with_id(text_in(view, "id"));
      if (sandbox && filter->takes(sandbox->record()))
        all.push_back({list_position(sandbox->record()), list_view(request, sandbox->record())});
    }
    cursor = text_in(*page, "next_cursor");
  } while (!cursor.empty());
  co_return page_of(std::move(all), request.exchange.target(),
                    order == "asc" ? Order::ascending : Order::descending);
}

}  // namespace

Routes listing_routes() {
  return {{"GET /v2/sandboxes", std::bind_front(&list, "running,paused")},
          {"GET /sandboxes", std::bind_front(&list, "running")}};
}

}  // namespace paddock::e2b
