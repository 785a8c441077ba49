#include "hosts/local/criu_trial.h"

#include <fcntl.h>

#include "base/files.h"
#include "crypto/sha256.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

bool lock_is_held() {
  const auto file =
      open_file(InstanceFiles(trial_instance).disk() + "/spool/" + wire::trial_lock_name, O_RDWR);
  struct flock whole{.l_type = F_WRLCK};
  return file && ::fcntl(file->get(), F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

Result<> stop_and_start(Instances& instances) {
  const Limits limits{1000, 256 * mib, gib, 64};
  RETURN_IF_ERROR(instances.create({trial_instance, empty_image, limits}));
  RETURN_IF_ERROR(instances.start(trial_instance, std::nullopt, {}));
  const auto stream = instances.connect(trial_instance, "trial");
  if (!stream) return stream.error();
  // The guest closes a call that ends with no request. Once it has, it holds the connection.
  std::string call;
  wire::append_frame(call, {.type = wire::FrameType::open, .channel = 1});
  wire::append_frame(call, {.type = wire::FrameType::finish, .channel = 1});
  if (!write_all(stream->get(), call) || !wait_readable(*stream, after(1min))) {
    return Error{Code::unavailable, "the guest does not answer", {}};
  }

  RETURN_IF_ERROR(instances.stop({.instance = trial_instance, .memory = true}, {}));
  RETURN_IF_ERROR(instances.start(trial_instance, std::nullopt, {}));
  return lock_is_held() ? Result<>()
                        : Error{Code::unavailable, "it lost a lock on a mapped file", {}};
}

}  // namespace

Result<> try_criu(Instances& instances, const std::string& program, const std::string& record) {
  RETURN_IF_ERROR(instances.destroy(trial_instance));
  const auto bytes = read_file(program, 256 * mib);
  if (!bytes) return Error{Code::unavailable, "CRIU is not installed", {}};
  const auto subject = Sha256().add(*bytes).add(read_file("/proc/version").value_or("")).hex();
  if (read_file(record).value_or("") == subject) return {};

  const auto passed = stop_and_start(instances);
  std::ignore = instances.destroy(trial_instance);
  if (!passed) return passed.error().during("CRIU failed its trial");
  std::ignore = replace_file(record, subject, 0600);
  return {};
}

}  // namespace paddock
