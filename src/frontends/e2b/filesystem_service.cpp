#include <algorithm>

#include "frontends/e2b/connect_protocol.h"
#include "frontends/e2b/file_views.h"
#include "frontends/e2b/settings.h"

namespace paddock::e2b {
namespace {

constexpr std::int64_t watch_wait_seconds = 50;

Defaults defaults_in(const Visit& visit) {
  return defaults_of(visit.services.sandboxes.profiles, visit.record());
}

json::object on_file(const Visit& visit, const json::value& request,
                     std::string_view key = "path") {
  return defaults_in(visit).on_file(visit.record(), text_in(request, key),
                                    user_in(visit.exchange.headers()));
}

Result<json::value> with_entry(const Result<json::value>& details) {
  const auto file = details ? decode<wire::FileDetails>(*details) : details.error();
  if (!file) return file.error();
  return json::object{{"entry", entry_view(*file)}};
}

Task<Result<json::value>> stat(Visit& visit, json::value request) {
  co_return with_entry(co_await visit.call("file_describe", on_file(visit, request)));
}

Task<Result<json::value>> make_folder(Visit& visit, json::value request) {
  const auto made = co_await visit.call("folder_make", on_file(visit, request));
  if (!made && made.error().code == Code::conflict && !names_unknown_user(made.error()))
    co_return already_exists(text_in(request, "path"));
  co_return with_entry(made);
}

Task<Result<json::value>> move(Visit& visit, json::value request) {
  json::object arguments = on_file(visit, request, "source");
  arguments["to"] = defaults_in(visit).resolve(text_in(request, "destination"));
  co_return with_entry(co_await visit.call("file_move", std::move(arguments)));
}

Task<Result<json::value>> list_folder(Visit& visit, json::value request) {
  json::object arguments = on_file(visit, request);
  arguments["depth"] = std::max<std::int64_t>(number_in(request, "depth"), 1);
  const auto listed = co_await visit.call("file_describe", std::move(arguments));
  if (!listed) co_return listed;
  json::array entries;
  if (const json::array* all = member(*listed, "entries").if_array()) {
    for (const auto& one : *all)
      entries.push_back(entry_view(decode<wire::FileDetails>(one).value_or(wire::FileDetails{})));
  }
  co_return json::object{{"entries", std::move(entries)}};
}

Task<Result<json::value>> remove(Visit& visit, json::value request) {
  // It would stand for the user's whole home.
  if (text_in(request, "path").empty())
    co_return Error{Code::invalid_argument, "the path is empty", "Name what is to be removed."};
  const auto removed = co_await visit.call("file_delete", on_file(visit, request));
  if (!removed && removed.error().code != Code::not_found) co_return removed;
  co_return json::object();
}

Task<Result<json::value>> create_watcher(Visit& visit, json::value request) {
  json::object arguments = on_file(visit, request);
  arguments.insert({{"recursive", member(request, "recursive")},
                    {"with_details", member(request, "includeEntry")}});
  const auto started = co_await visit.call("watch_start", std::move(arguments));
  if (!started) co_return started;
  co_return json::object{{"watcherId", text_in(*started, "watch")}};
}

json::object on_watch(const Visit& visit, const json::value& watcher) {
  return {{"sandbox", visit.record().id}, {"watch", text_in(watcher, "watcherId")}};
}

json::array events_in(const json::value& read) {
  json::array events;
  for (const auto& event : decode<std::vector<wire::FileEvent>>(member(read, "events"))
                               .value_or(std::vector<wire::FileEvent>())) {
    std::string type = "EVENT_TYPE_" + event.change;
    std::ranges::transform(type, type.begin(), [](unsigned char c) { return std::toupper(c); });
    json::object view{{"name", event.name}, {"type", type}};
    if (event.details) view["entry"] = entry_view(*event.details);
    events.push_back(std::move(view));
  }
  return events;
}

Task<Result<json::value>> watcher_events(Visit& visit, json::value request) {
  const auto read = co_await visit.call("watch_read", on_watch(visit, request));
  if (!read) co_return read;
  co_return json::object{{"events", events_in(*read)}};
}

Task<Result<json::value>> remove_watcher(Visit& visit, json::value request) {
  co_return co_await visit.call("watch_end", on_watch(visit, request));
}

// It ends only with an error, such as that the caller has gone.
Task<Result<json::value>> send_events(Visit& visit, RpcStream& stream, json::object watch) {
  watch["wait_seconds"] = watch_wait_seconds;
  while (!stream.gone().stop_requested()) {
    const auto read = co_await visit.call("watch_read", watch, {.gone = stream.gone()});
    if (!read) co_return read;
    for (const auto& event : events_in(*read)) co_await stream.send({{"filesystem", event}});
  }
  co_return call_cancelled();
}

Task<Result<>> watch_folder(Visit& visit, RpcStream& stream) {
  const auto request = co_await stream.receive_only_message();
  if (!request) co_return request.error();
  const auto watcher = co_await create_watcher(visit, *request);
  if (!watcher) co_return watcher.error();
  co_await stream.send({{"start", json::object()}});
  const auto ended =
      co_await stream.keep_alive_during(send_events(visit, stream, on_watch(visit, *watcher)));
  std::ignore = co_await remove_watcher(visit, *watcher);
  co_return ended.error();
}

}  // namespace

const RpcService& filesystem_service() {
  static const RpcService service{{{"Stat", &stat},
                                   {"MakeDir", &make_folder},
                                   {"Move", &move},
                                   {"ListDir", &list_folder},
                                   {"Remove", &remove},
                                   {"CreateWatcher", &create_watcher},
                                   {"GetWatcherEvents", &watcher_events},
                                   {"RemoveWatcher", &remove_watcher}},
                                  {{"WatchDir", &watch_folder}},
                                  json::object{{"keepalive", json::object()}}};
  return service;
}

}  // namespace paddock::e2b
