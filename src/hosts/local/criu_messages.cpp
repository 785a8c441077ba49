#include "hosts/local/criu_messages.h"

#include <map>

#include "base/text.h"
#include "base/undo.h"
#include "embedded/criu_rpc.pb-c.h"

namespace paddock {
namespace {

std::string packed(const CriuReq& request) {
  std::string bytes(criu_req__get_packed_size(&request), '\0');
  criu_req__pack(&request, reinterpret_cast<std::uint8_t*>(bytes.data()));
  return bytes;
}

void collect_numbers(std::string_view message, std::vector<pid_t>& numbers) {
  constexpr std::string_view digits = "0123456789";
  for (auto at = message.find_first_of(digits); at != std::string_view::npos;) {
    const auto end = std::min(message.find_first_not_of(digits, at), message.size());
    const auto number = parse_integer(message.substr(at, end - at)).value_or(0);
    const bool called_pid = message.substr(0, at).ends_with("pid: ");
    if (number > 0 && number <= INT32_MAX) {
      numbers.insert(called_pid ? numbers.begin() : numbers.end(), static_cast<pid_t>(number));
    }
    at = message.find_first_of(digits, end);
  }
}

}  // namespace

std::string criu_request(CriuAction action, pid_t pid, std::string images, std::string config) {
  CriuOpts options = CRIU_OPTS__INIT;
  options.images_dir_fd = -1;
  options.images_dir = images.data();
  options.config_file = config.data();
  options.has_pid = pid > 0;
  options.pid = pid;
  options.has_notify_scripts = options.notify_scripts = true;
  CriuReq request = CRIU_REQ__INIT;
  request.type = action == CriuAction::dump ? CRIU_REQ_TYPE__DUMP : CRIU_REQ_TYPE__RESTORE;
  request.opts = &options;
  return packed(request);
}

std::string criu_hook_answer(bool success) {
  CriuReq request = CRIU_REQ__INIT;
  request.type = CRIU_REQ_TYPE__NOTIFY;
  request.has_notify_success = true;
  request.notify_success = success;
  return packed(request);
}

std::optional<CriuReply> parse_criu_reply(std::string_view bytes) {
  CriuResp* response =
      criu_resp__unpack(nullptr, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
  if (response == nullptr) return std::nullopt;
  const Undo release([&] { criu_resp__free_unpacked(response, nullptr); });
  CriuReply reply{.success = response->success != 0};
  if (const CriuNotify* notice = response->notify) {
    reply.hook = notice->script != nullptr ? notice->script : "";
    reply.pid = notice->pid;
  }
  return reply;
}

// An error reads "(00.012) Error (criu/file.c:12): message". The first ones give the cause.
CriuFailure read_criu_log(std::string_view log) {
  CriuFailure failure;
  Names messages;
  for (const auto line : split(log, '\n')) {
    const auto mark = line.find("Error (");
    const auto start = line.find("): ", mark);
    if (mark == std::string_view::npos || start == std::string_view::npos) continue;
    const auto message = trim(line.substr(start + 3));
    // Without CAP_SYS_RESOURCE, every run begins with this.
    if (message.find("RLIMIT_NOFILE for self") != std::string_view::npos) continue;
    collect_numbers(message, failure.numbers);
    const bool only_a_consequence = message.find("FAILED") != std::string_view::npos ||
                                    message.find("failed with -1") != std::string_view::npos ||
                                    message.find("cgroupd: recv req") != std::string_view::npos;
    if (messages.size() < 3 && !only_a_consequence) messages.push_back(message);
  }
  failure.reason = messages.empty() ? "CRIU gave no reason" : one_line(join(messages, "; "), 600);
  return failure;
}

}  // namespace paddock
