#include "frontends/mcp/stdio_transport.h"

#include "base/files.h"
#include "base/ids.h"
#include "base/units.h"
#include "frontends/mcp/server.h"
#include "net/http_server.h"
#include "os/standard_input.h"

namespace paddock::mcp {
namespace {

constexpr std::size_t max_line_bytes = http::max_body_bytes;
constexpr int max_in_flight = 1024;

struct Workload {
  int count = 0;
  AsyncCondition changed;
};

// Blocks. While the client does not read, there is nothing useful to do anyway.
void send(const json::value& message) {
  if (!message.is_null()) std::ignore = write_all(STDOUT_FILENO, to_text(message) + "\n");
}

Task<> handle(Context context, std::string line, std::shared_ptr<Workload> workload) {
  auto message = parse_json(std::exchange(line, {}));
  if (message) {
    send((co_await answer(context, std::move(*message))).message);
  } else {
    send(parse_error(message.error()).message);
  }
  --workload->count;
  workload->changed.notify();
}

}  // namespace

Task<> serve_stdio(Toolset toolset, Invoker invoke, std::string sandbox) {
  const Context context{.toolset = std::make_shared<Toolset>(std::move(toolset)),
                        .session = std::make_shared<Session>(),
                        .invoke = std::move(invoke),
                        .notify = &send,
                        .sandbox = sandbox.empty() ? "agent-" + random_text(10) : sandbox};
  const auto workload = std::make_shared<Workload>();
  StandardInput input;
  std::string line;
  bool oversized = false;

  for (bool open = true; open;) {
    std::string chunk;
    open = (co_await input.stream().read(chunk, chunk_bytes)).value_or(0) > 0;
    if (!open) chunk = "\n";

    for (std::string_view rest = chunk; !rest.empty();) {
      const auto end = rest.find('\n');
      if (!oversized) line += rest.substr(0, end);
      if (line.size() > max_line_bytes) {
        oversized = true;
        std::exchange(line, {});
        send(parse_error({Code::too_large, "the message is over " + format_size(max_line_bytes),
                          "Send less at a time."})
                 .message);
      }
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + 1);
      oversized = false;
      if (trim(line).empty()) continue;
      while (workload->count >= max_in_flight) co_await workload->changed.wait();
      ++workload->count;
      spawn(handle(context, std::exchange(line, {}), workload));
    }
  }
  // A script that pipes in its requests gets the quick answers. Commands run on in their sandboxes.
  co_await workload->changed.wait_until([&] { return workload->count == 0; }, after(1500ms));
}

}  // namespace paddock::mcp
