#include "server/serve.h"

#include <grp.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "accounts/accounts.h"
#include "base/files.h"
#include "base/log.h"
#include "builtin_images/image_cache.h"
#include "hosts/local/local_host.h"
#include "hosts/local/private_mounts.h"
#include "hosts/operator/server.h"
#include "net/sockets.h"
#include "server/gateway.h"
#include "server/reload.h"

namespace paddock {
namespace {

// Sandboxes inherit the limit on open files, and some programs loop over all of it.
constexpr rlim_t max_open_files = 524'288;

Result<std::string> key_in(const std::string& file) {
  std::string key(trim(read_file(file).value_or("")));
  if (!key.empty()) return key;
  key = new_key();
  RETURN_IF_ERROR(replace_file_durably(file, key + "\n", 0600));
  return key;
}

Result<Fd> listen_for_root(const std::string& path) {
  const mode_t mask = ::umask(0177);
  auto socket = listen_unix(path);
  ::umask(mask);
  return socket;
}

Result<Fd> listen_locally(const StateFolder& state) {
  auto socket = listen_for_root(state.socket());
  const group* users = ::getgrnam("paddock");  // NOLINT(concurrency-mt-unsafe): one thread so far.
  if (socket && users != nullptr &&
      (::chown(state.socket().c_str(), 0, users->gr_gid) != 0 ||
       ::chmod(state.socket().c_str(), 0660) != 0)) {
    return os_error("open to the group paddock", state.socket());
  }
  return socket;
}

// Puts the port that it got into `place`.
Result<Fd> listen_on(HostPort& place, bool any_port) {
  const IpAddress address = IpAddress::parse(place.host).value_or(IpAddress{});
  auto socket = listen_tcp(address, place.port.value_or(0));
  if (!socket && any_port) socket = listen_tcp(address, 0);
  if (socket) place.port = bound_port(*socket);
  return socket;
}

std::string local_url(HostPort place) {
  if (place.host == "0.0.0.0" || place.host == "::") place.host = "127.0.0.1";
  return "http://" + place.text();
}

// Any user may hand over a folder. Only one who may create sandboxes can make use of that.
Result<Fd> listen_for_folders(const StateFolder& state) {
  auto socket = listen_unix(state.folders_socket());
  if (socket && ::chmod(state.folders_socket().c_str(), 0666) != 0)
    return os_error("open", state.folders_socket());
  return socket;
}

Task<> run_operator(StateFolder state, LocalHostSettings settings, OperatorLink link,
                    Task<> beside) {
  spawn(std::move(beside));
  const auto grants = std::make_shared<FolderGrants>();
  const auto host = open_local_host(state.host(), cache_folder(), settings, grants);
  if (host) {
    auto listener = listen_for_folders(state);
    if (listener) spawn(grants->serve(std::move(*listener), state.path()));
    if (!listener) log("no folder can be mounted: {}", listener.error().cause);
    co_await serve_operator(**host, std::move(link));
  }
  std::ignore = write_all(STDERR_FILENO, "paddock: " + host.error().text() + "\n");
}

// Gives the gateway's end of the link. The operator ends when that is closed, and on no signal
// that a terminal or a service manager sends to us.
Result<OperatorLink> start_operator(const StateFolder& state, GatewayStart& start,
                                    const std::string& settings_file) {
  auto lender = make_socket_pair();
  if (!lender) return lender.error();
  auto link = make_operator_link();
  if (!link) return link.error();
  const pid_t child = ::fork();
  if (child < 0) return os_error("start", "the operator");
  if (child > 0) {
    start.settings_lender = std::move(lender->first);
    return std::move(link->first);
  }

  ::setsid();
  ::prctl(PR_SET_NAME, "paddock-host");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::ignore = std::signal(signal, SIG_IGN);
  link->first = {};
  lender->first = Fd();
  start.listeners.clear();
  start.backup_listener = Fd();
  run_loop(
      run_operator(state, start.settings.host, std::move(link->second),
                   lend_settings(std::move(lender->second), settings_file, start.settings.tls)));
  exit_now(1);
}

// Gives the path of the gateway's folder. It is bound, since its parents may be closed to us.
Result<std::string> give_up_root(const StateFolder& state) {
  const std::string folder = private_root + "/gateway";
  RETURN_IF_ERROR(make_folder(state.gateway(), 0700));
  if (::chown(state.gateway().c_str(), gateway_id, gateway_id) != 0) {
    return os_error("hand over", state.gateway());
  }
  RETURN_IF_ERROR(sync_with_folder(state.path()));
  RETURN_IF_ERROR(enter_private_mounts());
  RETURN_IF_ERROR(bind_folder(state.gateway(), folder));

  if (::chdir("/") != 0 || ::setgroups(0, nullptr) != 0 ||
      ::setresgid(gateway_id, gateway_id, gateway_id) != 0 ||
      ::setresuid(gateway_id, gateway_id, gateway_id) != 0 ||
      ::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0) {
    return os_error("give up", "root");
  }
  return folder;
}

Result<GatewayStart> prepare(const StateFolder& state, ServeOptions options) {
  RETURN_IF_ERROR(read_host_layout(state.host()));
  remove_drafts(state.path());
  GatewayStart start{.settings = std::move(options.settings)};

  if (const auto& files = start.settings.tls) {
    auto tls = load_tls(*files);
    if (!tls) return tls.error();
    start.tls = std::move(*tls);
  }
  auto network = listen_on(start.settings.listen, options.any_port);
  if (!network) return network.error();
  auto local = listen_locally(state);
  if (!local) return local.error();
  auto for_backups = listen_for_root(state.backup_socket());
  if (!for_backups) return for_backups.error();
  start.backup_listener = std::move(*for_backups);
  start.listeners.push_back(std::move(*network));
  start.listeners.push_back(std::move(*local));
  const std::string url = local_url(start.settings.listen);
  // A full disk must not keep the gateway from starting: deleting sandboxes is how room is made.
  if (auto saved = replace_file(state.url(), url + "\n", 0644); !saved)
    log("{}", saved.error().cause);
  start.url = url;
  start.on_ready = std::bind_front(std::move(options.on_ready), url);

  auto link = start_operator(state, start, options.settings_file);
  if (!link) return link.error();
  start.link = std::move(*link);
  for (const auto& [file, kept] : {std::pair(state.token(), &start.first_key),
                                   std::pair(state.vault_key(), &start.vault_key)}) {
    auto key = key_in(file);
    if (!key) return key.error();
    *kept = std::move(*key);
  }

  const auto folder = give_up_root(state);
  if (!folder) return folder.error();
  start.folder = *folder;
  return start;
}

Task<> run_until_failure(GatewayStart start, Error& failure) {
  failure = co_await run_gateway(std::move(start));
}

}  // namespace

void tune_process() {
  ::umask(022);
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max = std::min(files.rlim_max, max_open_files);
  ::setrlimit(RLIMIT_NOFILE, &files);
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far.
  ::mallopt(M_MMAP_THRESHOLD, mib);      // Large buffers go back to the kernel when they are freed.
  ::mallopt(M_TRIM_THRESHOLD, 4 * mib);  // But a stream's buffers do not, with every piece.
  ::mallopt(M_ARENA_MAX, 2);
  // NOLINTEND(concurrency-mt-unsafe)
}

Error serve(const StateFolder& state, ServeOptions options) {
  if (::geteuid() != 0) {
    return {Code::denied, "the gateway must be started as root, which it then gives up",
            "Run `sudo paddock serve`."};
  }
  std::ignore = std::signal(SIGHUP, SIG_IGN);  // Until there are profiles to reload.
  tune_process();
  RETURN_IF_ERROR(state.create());
  const auto lock = state.lock();
  if (!lock) return lock.error();

  auto start = prepare(state, std::move(options));
  if (!start) return start.error();
  Error failure;
  run_loop(run_until_failure(std::move(*start), failure));
  return failure;
}

}  // namespace paddock
