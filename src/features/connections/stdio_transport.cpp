#include <fmt/format.h>

#include "base/ids.h"
#include "base/undo.h"
#include "features/connections/transport.h"
#include "sandboxes/creation.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

Task<> discard(Sandboxes& sandboxes, SandboxPtr sandbox) {
  std::ignore = co_await sandboxes.lifecycle.remove(sandbox);
}

// A job that speaks lines of JSON.
struct Server {
  SandboxHandle handle;
  std::string job;
  std::shared_ptr<Lease> lease;
  std::shared_ptr<wire::Channel> channel;
  std::string buffer;
  Semaphore writing;

  Task<Error> last_words() const {
    const auto report = co_await handle.ask(
        wire::ReadJob{.id = job, .wait_ms = 1000, .max_bytes = 600}, {.deadline = after(5s)});
    const std::string said = report ? report->err.head.data + report->err.tail.data : "";
    co_return Error{
        Code::unavailable,
        fmt::format("it ended with code {}: {}", report ? report->state.exit_code.value_or(-1) : -1,
                    one_line(trim(said), 600)),
        "The next call starts it again."};
  }
};

Task<Result<std::string>> receive(std::shared_ptr<Server> server) {
  std::string& buffer = server->buffer;
  for (std::size_t searched = 0;;) {
    if (const auto end = buffer.find('\n', searched); end != std::string::npos) {
      std::string line = buffer.substr(0, end + 1);
      buffer.erase(0, end + 1);
      co_return line;
    }
    searched = buffer.size();
    if (searched > max_upstream_message_bytes)
      co_return Error{Code::too_large, "it sent a message of over 8 MiB", "Ask it for less."};
    if ((co_await server->channel->read(buffer, chunk_bytes)).value_or(0) == 0)
      co_return co_await server->last_words();
  }
}

// Half a line would spoil all that follows, so a stop during the write ends the stream.
Task<Result<>> send(std::shared_ptr<Server> server, std::string message, std::stop_token stop) {
  const auto permit = co_await server->writing.acquire();
  if (stop.stop_requested()) co_return call_cancelled();
  const std::stop_callback on_stop(stop, [&] { server->channel->abort(); });
  message += '\n';
  std::ignore = co_await server->channel->write(message);  // If it has ended, `receive` says how.
  co_return Result<>();
}

}  // namespace

Task<Result<TransportPtr>> stdio_transport(Sandboxes& sandboxes, Leases& leases, Caller caller,
                                           ConnectionConfig config, std::stop_token stop) {
  NewSandbox wanted;
  wanted.name = fmt::format("mcp-{}-{}", config.name.substr(0, 40), random_text(6));
  wanted.profile = config.profile;
  wanted.browser = wanted.desktop = false;
  wanted.internal = true;
  const auto sandbox = co_await create_sandbox(sandboxes, caller, std::move(wanted));
  if (!sandbox) co_return sandbox.error();
  const auto remove = [&sandboxes, sandbox = *sandbox] { spawn(discard(sandboxes, sandbox)); };
  Undo undo(remove);
  co_await wait_for_start(*sandbox, never, stop);
  co_await wait_for_setup(*sandbox, never, stop);
  auto handle = co_await sandboxes.acquire_running(*sandbox, stop);
  if (!handle) co_return handle.error();

  wire::RunJob job{.id = new_id("job"),
                   .command = config.command,
                   .cwd = wire::workspace_path,
                   .attached = true};
  apply_work_context(work_context_of(sandboxes.profiles, (*sandbox)->record()), job);
  const auto lease = co_await leases.grant(
      caller, *sandbox, SecretPhase::mcp_cold_start,
      parse_secret_requests(config.secrets).value_or(std::vector<SecretRequest>()), job);
  if (!lease) co_return lease.error();
  const std::string first_line = std::exchange(job.input.data, {});
  const auto channel = handle->open();
  const auto server = std::make_shared<Server>(std::move(*handle), job.id, *lease, channel);
  CO_RETURN_IF_ERROR(co_await wire::call(channel, std::move(job)));
  if (!first_line.empty()) std::ignore = co_await send(server, first_line, stop);

  undo.dismiss();
  co_return pipe_transport(
      {std::bind_front(&receive, server), std::bind_front(&send, server), [channel, remove] {
         channel->abort();
         remove();
       }});
}

}  // namespace paddock
