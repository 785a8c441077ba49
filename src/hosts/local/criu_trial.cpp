#include "hosts/local/criu_trial.h"

#include <fcntl.h>

#include "base/files.h"
#include "crypto/sha256.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

bool lock_is_held() {
  const auto file =
      open_file(MachineFiles(trial_machine).disk() + "/spool/" + wire::trial_lock_name, O_RDWR);
  struct flock whole{.l_type = F_WRLCK};
  return file && ::fcntl(file->get(), F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

Result<> stop_and_start(Machines& machines) {
  const Limits limits{1000, 256 * mib, gib, 64};
  if (auto made = machines.create({trial_machine, empty_image, limits}); !made) return made;
  if (auto booted = machines.start(trial_machine, {}); !booted) return booted.error();
  const auto stream = machines.connect(trial_machine, "trial");
  if (!stream) return stream.error();
  // The guest closes a call that ends with no request. Once it has, it holds the connection.
  std::string call;
  wire::append_frame(call, {.type = wire::FrameType::open, .channel = 1});
  wire::append_frame(call, {.type = wire::FrameType::finish, .channel = 1});
  if (!write_all(stream->get(), call) || !wait_readable(*stream, after(1min))) {
    return Error{Code::unavailable, "the guest does not answer", {}};
  }

  if (auto stopped = machines.stop({trial_machine, true}, {}); !stopped) return stopped;
  if (auto resumed = machines.start(trial_machine, {}); !resumed) return resumed.error();
  return lock_is_held() ? Result<>()
                        : Error{Code::unavailable, "it lost a lock on a mapped file", {}};
}

}  // namespace

Result<> try_criu(Machines& machines, const std::string& program, const std::string& record) {
  if (auto cleared = machines.destroy(trial_machine); !cleared) return cleared;
  const auto bytes = read_file(program, 256 * mib);
  if (!bytes) return Error{Code::unavailable, "CRIU is not installed", {}};
  const auto subject = Sha256().add(*bytes).add(read_file("/proc/version").value_or("")).hex();
  if (read_file(record).value_or("") == subject) return {};

  const auto passed = stop_and_start(machines);
  std::ignore = machines.destroy(trial_machine);
  if (!passed) return passed.error().during("CRIU failed its trial");
  std::ignore = replace_file(record, subject, 0600);
  return {};
}

}  // namespace paddock
