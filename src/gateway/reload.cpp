#include "gateway/reload.h"

#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <csignal>

#include "base/descriptor.h"
#include "base/io_context.h"
#include "base/log.h"
#include "gateway/settings.h"

namespace paddock {
namespace {

Task<Result<Settings>> ask_for_settings(Stream& lender) {
  if (auto asked = co_await lender.write("?"); !asked) co_return asked.error();
  std::string line;
  for (bool open = true; open && !line.ends_with('\n');)
    open = (co_await lender.read(line, chunk_bytes)).value_or(0) > 0;
  const auto answer = parse_json(line);
  if (!answer) co_return answer.error();
  if (const auto& error = member(*answer, "error"); !error.is_null()) co_return decode_error(error);
  co_return parse_settings(string_of(member(*answer, "text")), text_in(*answer, "name"));
}

}  // namespace

Task<> lend_settings(Fd socket, std::string file) {
  Descriptor gateway(std::move(socket));
  for (std::string asked; co_await fill(gateway, asked, 1); asked.clear()) {
    const auto read = read_settings_file(file);
    const json::object answer = read ? json::object{{"name", read->name}, {"text", read->text}}
                                     : json::object{{"error", encode_error(read.error())}};
    std::ignore = co_await gateway.write(to_text(answer) + "\n");
  }
}

Task<> reload_on_hang_up(Fd socket, const Services& services) {
  Descriptor lender(std::move(socket));
  boost::asio::signal_set hang_ups(io_context(), SIGHUP);
  while (true) {
    co_await hang_ups.async_wait(boost::asio::use_awaitable);
    auto settings = co_await ask_for_settings(lender);
    services.metrics.settings_failed = !settings;
    if (settings) {
      log("reloaded {} profiles; other settings wait for a restart", settings->profiles.size());
      services.sandboxes.replace_profiles(std::move(settings->profiles));
    } else {
      log("keeping the old profiles: {}", settings.error().text());
    }
  }
}

}  // namespace paddock
