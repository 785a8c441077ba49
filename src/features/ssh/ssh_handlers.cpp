#include "features/ssh/ssh_handlers.h"

#include "api/ssh.h"
#include "features/ssh/ssh.h"
#include "sandboxes/workplace.h"

namespace paddock {
namespace {

class SshHandlers {
 public:
  SshHandlers(Sandboxes& sandboxes, const Keyring& keyring)
      : sandboxes_(sandboxes), keyring_(keyring) {}

  Task<Result<api::GetSshKeys::Reply>> run(Call& call, api::GetSshKeys args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const auto access = co_await ssh_access(sandboxes_, keyring_, *sandbox);
    if (!access) co_return access.error();
    co_return api::GetSshKeys::Reply{*access};
  }

  Task<Result<Empty>> run(Call& call, api::ConnectSsh args) const {
    const auto place = co_await Workplace::enter(sandboxes_, call.caller, args.sandbox, call.stop);
    if (!place) co_return place.error();
    const auto sshd = co_await connect_to_sshd(sandboxes_, keyring_, place->handle());
    if (!sshd) co_return sshd.error();
    const auto client = co_await call.accept(Framing::removed);
    const std::stop_callback on_stop(call.stop, [&] { (*sshd)->abort(); });
    co_await splice(client, *sshd);
    co_return Empty{};
  }

 private:
  Sandboxes& sandboxes_;
  const Keyring& keyring_;
};

}  // namespace

void register_ssh_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, const Keyring& keyring) {
  dispatcher.add(api::SshOperations{}, SshHandlers(sandboxes, keyring));
}

}  // namespace paddock
