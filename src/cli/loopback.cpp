#include "cli/loopback.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/loop.h"
#include "base/text.h"
#include "net/http_server.h"

namespace paddock::cli {

struct Loopback::Arrival {
  std::optional<Target> target;
  AsyncCondition came;

  static Task<> handle(std::shared_ptr<Arrival> self, http::Exchange& exchange) {
    if (!exchange.parse_target() || exchange.target().segments != Strings{"callback"})
      co_return co_await exchange.respond({404});
    co_await exchange.respond({200,
                               {{{"Content-Type", "text/plain"}}},
                               "You can close this page, and go back to the terminal.\n"});
    self->target = exchange.target();
    self->came.notify();
  }
};

Result<Loopback> Loopback::listen(const ParsedArgs& args) {
  const auto port = args.has("port") ? parse_integer(args.text("port")).value_or(-1) : 0;
  if (port < 0 || port > 65'535)
    return Error{Code::invalid_argument, quote(args.text("port")) + " is not a port",
                 "Check --port."};
  auto socket = listen_tcp(IpAddress::parse("127.0.0.1").value_or(IpAddress{}),
                           static_cast<std::uint16_t>(port));
  if (!socket) return socket.error();
  Loopback loopback;
  loopback.port_ = bound_port(*socket);
  loopback.arrival_ = std::make_shared<Arrival>();
  spawn(http::serve(std::move(*socket), std::bind_front(&Arrival::handle, loopback.arrival_)));
  return loopback;
}

Task<Result<Target>> Loopback::visit(std::string url) const {
  std::ignore = write_all(STDERR_FILENO,
                          "To sign in, open this in a browser on this machine:\n" + url + "\n");
  const bool has_screen =
      !environment_variable("DISPLAY").empty() || !environment_variable("WAYLAND_DISPLAY").empty();
  if (const auto nowhere = open_file("/dev/null", O_WRONLY); nowhere && has_screen) {
    if (auto opener = Child::start(
            {.argv = {"xdg-open", url}, .environment = current_environment()}, nowhere->get()))
      opener->detach();
  }
  co_await arrival_->came.wait_until([&] { return arrival_->target.has_value(); }, after(15min));
  if (const auto& target = arrival_->target) co_return *target;
  co_return Error{Code::unavailable, "no browser came back within 15 minutes",
                  "Begin the sign-in again."};
}

}  // namespace paddock::cli
