#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ranges>

#include "api/jobs.h"
#include "crypto/base64.h"
#include "frontends/e2b/connect_protocol.h"
#include "frontends/e2b/settings.h"

// E2B's processes are jobs. A job's label holds what E2B lists of it.
namespace paddock::e2b {
namespace {

struct Config {
  std::string cmd;
  Strings args;
  StringMap envs;
  std::string cwd;

  static void describe(Fields<Config>& fields) {
    fields.required("cmd", &Config::cmd);
    fields.optional("args", &Config::args);
    fields.optional("envs", &Config::envs);
    fields.optional("cwd", &Config::cwd);
  }
};

struct Description {
  Config config;
  std::string tag;

  static void describe(Fields<Description>& fields) {
    fields.required("process", &Description::config);
    fields.optional("tag", &Description::tag).max_bytes(kib);
  }
};

std::string label_of(Description description) {
  const auto fits = [&] {
    return std::ssize(to_text(encode(description))) <= wire::max_label_bytes;
  };
  if (!fits()) description.config.envs.clear();
  if (!fits()) description.config = {.cmd = one_line(description.config.cmd, kib)};
  return to_text(encode(description));
}

// A job is a login shell's line already.
std::string command_of(const Config& config) {
  const Strings& args = config.args;
  if (config.cmd == "/bin/bash" && args.size() == 3 && args[0] == "-l" && args[1] == "-c")
    return args[2];
  return "exec -- " + shell_word(config.cmd) + " " + shell_line(args);
}

json::value terminal_in(const json::value& request) {
  if (member(request, "pty").is_null()) return nullptr;
  const json::value& size = member(member(request, "pty"), "size");
  json::object terminal;
  if (number_in(size, "rows") != 0) terminal["rows"] = member(size, "rows");
  if (number_in(size, "cols") != 0) terminal["columns"] = member(size, "cols");
  return terminal;
}

Task<Result<std::vector<api::JobSummary>>> jobs_of(const Visit& visit) {
  const auto listed =
      co_await visit.call("job_list", {{"sandbox", visit.record().id}}, {.quiet = true});
  co_return listed ? decode<std::vector<api::JobSummary>>(member(*listed, "jobs")) : listed.error();
}

enum class Ended : std::uint8_t { count, are_missing };

Task<Result<api::JobSummary>> select(const Visit& visit, json::value request, Ended ended) {
  const json::value& selector = member(request, "process");
  const std::string tag = text_in(selector, "tag");
  const std::int64_t pid = number_in(selector, "pid");
  const auto jobs = co_await jobs_of(visit);
  if (!jobs) co_return jobs.error();
  for (const api::JobSummary& job : *jobs | std::views::reverse) {
    const bool matches =
        tag.empty() ? job.pid == pid
                    : decode_text<Description>(job.label).value_or(Description{}).tag == tag;
    if (matches && (job.running || ended == Ended::count)) co_return job;
  }
  co_return Error{Code::not_found,
                  tag.empty() ? fmt::format("process with pid {} not found", pid)
                              : fmt::format("process with tag {} not found", quote(tag)),
                  {}};
}

json::object on_job(const Visit& visit, const api::JobSummary& job) {
  return {{"sandbox", visit.record().id}, {"job", job.job}};
}

json::object event_of(std::string_view kind, json::object content) {
  return {{"event", json::object{{kind, std::move(content)}}}};
}

// Turns a job's events into a process's.
struct ProcessEvents {
  Task<> pass(wire::Event event) {
    if (event.kind == "started") {
      const json::value started = parse_json(event.bytes.data).value_or(nullptr);
      has_started = true;
      has_terminal = member(started, "has_terminal") == true;
      co_return co_await stream.send(event_of("start", {{"pid", number_in(started, "pid")}}));
    }
    if (event.kind != "stdout" && event.kind != "stderr") co_return;
    co_await stream.send(
        event_of("data", {{has_terminal ? "pty" : event.kind, to_base64(event.bytes.data)}}));
  }

  RpcStream& stream;
  bool has_started = false;
  bool has_terminal = false;
};

json::object end_of(const json::value& job) {
  const auto signal = static_cast<int>(number_in(job, "signal"));
  const std::int64_t code = signal != 0 ? -1 : number_in(job, "exit_code");
  const char* meaning = ::sigdescr_np(signal);
  const std::string status = signal == 0
                                 ? fmt::format("exit status {}", code)
                                 : "signal: " + lowercase(meaning != nullptr ? meaning : "other");
  json::object end{{"exitCode", code}, {"exited", signal == 0}, {"status", status}};
  // The SDKs make this the message of their exception, so it is where a note is seen.
  const std::string note = text_in(job, "note");
  if (code != 0) end["error"] = note.empty() ? status : status + ". " + note;
  return end;
}

Task<Result<>> follow(Visit& visit, RpcStream& stream, std::string_view operation,
                      json::object arguments) {
  ProcessEvents events{stream};
  const Observer observer{.on_event = std::bind_front(&ProcessEvents::pass, &events),
                          .gone = stream.gone()};
  auto job =
      co_await stream.keep_alive_during(visit.call(operation, std::move(arguments), observer));
  // The only thing that a start can miss is its folder.
  if (!job && !events.has_started && operation == "job_start" &&
      job.error().code == Code::not_found)
    job.error().code = Code::invalid_argument;
  if (!job) co_return job.error();
  if (stream.gone().stop_requested() ||
      (operation == "job_start" && member(*job, "timed_out") == true))
    co_return deadline_exceeded();
  co_await stream.send(event_of("end", end_of(*job)));
  co_return Result<>();
}

Task<Result<>> start(Visit& visit, RpcStream& stream) {
  const auto request = co_await stream.receive_only_message();
  const auto wanted = request ? decode<Description>(*request) : request.error();
  if (!wanted) co_return wanted.error();
  const Defaults defaults = defaults_of(visit.services.sandboxes.profiles, visit.record());
  const std::string user = user_in(visit.exchange.headers());
  const json::value terminal = terminal_in(*request);

  co_return co_await follow(
      visit, stream, "job_start",
      {{"sandbox", visit.record().id},
       {"command", command_of(wanted->config)},
       {"user", user.empty() ? defaults.user : user},
       {"cwd", defaults.resolve(wanted->config.cwd)},
       {"env", encode(wanted->config.envs)},
       {"terminal", terminal},
       {"keep_stdin_open", !terminal.is_null() || member(*request, "stdin") != false},
       {"timeout_ms", encode(stream.timeout_ms())},
       {"label", label_of(*wanted)}});
}

Task<Result<>> connect(Visit& visit, RpcStream& stream) {
  const auto request = co_await stream.receive_only_message();
  if (!request) co_return request.error();
  const auto job = co_await select(visit, *request, Ended::count);
  if (!job) co_return job.error();
  co_return co_await follow(visit, stream, "job_follow", on_job(visit, *job));
}

Task<Result<json::value>> list(Visit& visit, json::value /*request*/) {
  const auto jobs = co_await jobs_of(visit);
  if (!jobs) co_return jobs.error();
  json::array processes;
  for (const api::JobSummary& job : *jobs) {
    const auto description = decode_text<Description>(job.label);
    if (!description) continue;
    json::object process{{"pid", encode(job.pid)}, {"config", encode(description->config)}};
    if (!description->tag.empty()) process["tag"] = description->tag;
    processes.push_back(std::move(process));
  }
  co_return json::object{{"processes", std::move(processes)}};
}

Task<Result<json::value>> feed(const Visit& visit, api::JobSummary job, json::value input) {
  const std::string_view kind = job.has_terminal ? "pty" : "stdin";
  if (!member(input, job.has_terminal ? "stdin" : "pty").is_null())
    co_return Error{
        Code::invalid_argument, fmt::format("that process takes only {} input", kind), {}};
  json::object arguments = on_job(visit, job);
  arguments.insert({{"content", text_in(input, kind)}, {"encoding", "base64"}});
  auto fed = co_await visit.call("job_feed", std::move(arguments));
  if (!fed && fed.error().code == Code::conflict)
    fed.error().remedy = "Start it with stdin set to true.";
  co_return fed;
}

Task<Result<json::value>> send_input(Visit& visit, json::value request) {
  const auto job = co_await select(visit, request, Ended::are_missing);
  if (!job) co_return job.error();
  co_return co_await feed(visit, *job, member(request, "input"));
}

Task<Result<>> stream_input(Visit& visit, RpcStream& stream) {
  Result<api::JobSummary> job =
      Error{Code::invalid_argument, "no process was chosen", "Send the message start first."};
  while (true) {
    const auto received = co_await stream.receive();
    if (!received) co_return received.error();
    const json::value message = received->value_or(nullptr);
    if (message.is_null()) break;
    if (const json::value& first = member(message, "start"); !first.is_null())
      job = co_await select(visit, first, Ended::are_missing);
    if (!job) co_return job.error();
    if (const json::value& data = member(message, "data"); !data.is_null())
      CO_RETURN_IF_ERROR(co_await feed(visit, *job, member(data, "input")));
  }
  co_await stream.send(json::object());
  co_return Result<>();
}

Task<Result<json::value>> close_input(Visit& visit, json::value request) {
  const auto job = co_await select(visit, request, Ended::are_missing);
  if (!job) co_return job.error();
  if (job->has_terminal)
    co_return Error{Code::invalid_argument, "a terminal's input cannot be closed", "Send Ctrl-D."};
  json::object arguments = on_job(visit, *job);
  arguments["close"] = true;
  const auto closed = co_await visit.call("job_feed", std::move(arguments));
  // It was closed already.
  co_return closed || closed.error().code != Code::conflict ? closed : json::value(json::object());
}

Task<Result<json::value>> send_signal(Visit& visit, json::value request) {
  const json::value& signal = member(request, "signal");
  const bool kills = signal == "SIGNAL_SIGKILL" || signal == SIGKILL;
  if (!kills && signal != "SIGNAL_SIGTERM" && signal != SIGTERM)
    co_return not_offered("that signal", "Send SIGNAL_SIGKILL or SIGNAL_SIGTERM.");
  const auto job = co_await select(visit, request, Ended::are_missing);
  if (!job) co_return job.error();
  json::object arguments = on_job(visit, *job);
  arguments["signal"] = kills ? SIGKILL : SIGTERM;
  auto sent = co_await visit.call("job_signal", std::move(arguments));
  if (!sent && sent.error().code == Code::conflict) sent.error().code = Code::not_found;
  if (!sent || !kills) co_return sent;
  // So that the caller's next look finds it gone.
  json::object wait = on_job(visit, *job);
  wait.insert({{"timeout_seconds", 1}, {"max_output_bytes", 16}});
  std::ignore = co_await visit.call("job_wait", std::move(wait), {.quiet = true});
  co_return sent;
}

Task<Result<json::value>> resize(Visit& visit, json::value request) {
  const auto job = co_await select(visit, request, Ended::are_missing);
  if (!job) co_return job.error();
  if (member(request, "pty").is_null()) co_return json::object();
  if (!job->has_terminal)
    co_return Error{Code::invalid_argument, "that process has no terminal", {}};
  json::object arguments = on_job(visit, *job);
  arguments["terminal"] = terminal_in(request);
  co_return co_await visit.call("job_feed", std::move(arguments));
}

}  // namespace

const RpcService& process_service() {
  static const RpcService service{
      {{"List", &list},
       {"SendInput", &send_input},
       {"CloseStdin", &close_input},
       {"SendSignal", &send_signal},
       {"Update", &resize}},
      {{"Start", &start}, {"Connect", &connect}, {"StreamInput", &stream_input}},
      event_of("keepalive", {})};
  return service;
}

}  // namespace paddock::e2b
