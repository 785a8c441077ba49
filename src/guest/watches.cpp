#include "guest/watches.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/inotify.h>

#include <cstring>
#include <deque>
#include <filesystem>
#include <set>

#include "base/descriptor.h"
#include "base/loop.h"
#include "base/undo.h"
#include "guest/file_details.h"
#include "guest/user_rights.h"

namespace paddock::guest {
namespace {

constexpr std::size_t max_watches = 64;
constexpr std::size_t max_waiting_events = 100'000;
constexpr std::size_t events_in_a_reply = 1000;
// One that has not been read for this long gives way to a new one, if there is no room.
constexpr auto patience = 1min;

constexpr std::uint32_t wanted_events = IN_CREATE | IN_MODIFY | IN_ATTRIB | IN_DELETE | IN_MOVE |
                                        IN_DELETE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK;

Error no_watch(const std::string& id) {
  return {Code::not_found, "there is no watch " + quote(id), "Start another."};
}

Error overflow() {
  return {Code::exhausted, "the folder has changed faster than its events were read",
          "Start another watch, and list the folder."};
}

}  // namespace

class Watches::Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(wire::StartWatch request, std::optional<Account> account)
      : request_(std::move(request)), account_(std::move(account)) {}

  Result<> open() {
    Fd inotify(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    if (!inotify) return os_error("watch", request_.path, "End another watch.");
    inotify_ = std::make_unique<Descriptor>(std::move(inotify));

    const UserRights rights(account_);
    RETURN_IF_ERROR(add_folder(""));
    is_new_ = false;
    spawn(listen(shared_from_this()));
    return {};
  }

  void close(Error reason) {
    failure = std::move(reason);
    inotify_->abort();
    changed.notify();
  }

  std::deque<wire::FileEvent> events;
  std::optional<Error> failure;  // It comes after the events.
  AsyncCondition changed;
  Clock::time_point last_read = Clock::now();

 private:
  using Path = std::filesystem::path;

  static Task<> listen(std::shared_ptr<Watch> self) {
    for (std::string bytes; !self->failure; bytes.clear()) {
      if ((co_await self->inotify_->read(bytes, chunk_bytes)).value_or(0) == 0) break;
      if (!self->failure) self->take_events(bytes);
      co_await sleep_for(0s);
    }
  }

  void take_events(const std::string& bytes) {
    const UserRights rights(account_);
    for (std::size_t at = 0; at < bytes.size();) {
      inotify_event event{};
      std::memcpy(&event, &bytes[at], sizeof event);
      at += sizeof event;
      take(event, event.len == 0 ? "" : &bytes[at]);
      at += event.len;
    }
    changed.notify();
  }

  void take(const inotify_event& event, const std::string& name) {
    const auto has = [&](std::uint32_t kinds) { return (event.mask & kinds) != 0; };
    if (has(IN_Q_OVERFLOW)) failure = overflow();
    const auto folder = folders_.find(event.wd);
    if (folder == folders_.end()) return;
    if (has(IN_DELETE_SELF) && folder->second.empty()) report(".", "remove");
    if (has(IN_IGNORED)) folders_.erase(folder);
    if (name.empty()) return;

    // Paddock writes a file under a hidden name first. To a watcher that is one write.
    const bool was_draft = has(IN_MOVED_TO) && event.cookie == draft_cookie_;
    if (is_hidden_name(name)) {
      if (has(IN_MOVED_FROM)) draft_cookie_ = event.cookie;
      return;
    }
    const Path path = folder->second / name;
    if (has(IN_CREATE | IN_MOVED_TO)) {
      const bool is_new = names_[folder->second].insert(name).second;
      if (is_new || (has(IN_MOVED_TO) && !was_draft)) report(path, "create");
      if (has(IN_ISDIR)) add_subfolder(path);
    }
    if (has(IN_MODIFY) || was_draft) report(path, "write");
    if (has(IN_ATTRIB)) report(path, "chmod");
    if (has(IN_DELETE | IN_MOVED_FROM)) {
      names_[folder->second].erase(name);
      if (has(IN_ISDIR)) forget_folder(path);
      report(path, has(IN_DELETE) ? "remove" : "rename");
    }
  }

  // What is in a folder may have come before its watch, and is then reported here.
  Result<> add_folder(const Path& folder) {
    const Path whole = request_.path / folder;
    const int id = ::inotify_add_watch(inotify_->fd(), whole.c_str(), wanted_events);
    if (id < 0)
      return os_error("watch", whole.string(),
                      errno == ENOSPC ? "Watch a tree with fewer folders." : "Name a folder.");
    folders_[id] = folder;

    for (const auto& name : list_folder(whole)) {
      if (is_hidden_name(name)) continue;
      if (names_[folder].insert(name).second && !is_new_) report(folder / name, "create");
      if (std::error_code ignored;
          request_.recursive && is_directory(symlink_status(whole / name, ignored)))
        add_subfolder(folder / name);
    }

    return is_new_ && failure ? Result<>(*failure) : Result<>();
  }

  void add_subfolder(const Path& folder) {
    if (!request_.recursive || failure) return;
    // It may have gone again, or be closed to the user.
    if (auto added = add_folder(folder); !added && added.error().code == Code::exhausted)
      failure = added.error();
  }

  void forget_folder(const Path& folder) {
    const auto is_within = [start = folder.string() + "/"](const Path& other) {
      return (other.string() + "/").starts_with(start);
    };
    for (auto at = names_.lower_bound(folder); at != names_.end() && is_within(at->first);)
      at = names_.erase(at);
    std::erase_if(folders_, [&](const auto& entry) {
      if (!is_within(entry.second)) return false;
      ::inotify_rm_watch(inotify_->fd(), entry.first);
      return true;
    });
  }

  void report(const Path& name, const std::string& change) {
    if (events.size() == max_waiting_events) failure = overflow();
    if (failure) return;
    wire::FileEvent event{name, change};
    if (request_.with_details && change != "remove" && change != "rename") {
      if (auto details = FileDescriber()(request_.path / name)) event.details = std::move(*details);
    }
    events.push_back(std::move(event));
  }

  wire::StartWatch request_;
  std::optional<Account> account_;
  std::unique_ptr<Descriptor> inotify_;
  std::map<int, Path> folders_;
  std::map<Path, std::set<std::string>> names_;  // In each folder.
  std::uint32_t draft_cookie_ = 0;
  bool is_new_ = true;
};

Result<Empty> Watches::start(const wire::StartWatch& request) {
  if (by_id_.size() == max_watches) {
    const auto oldest = std::ranges::min_element(
        by_id_, {}, [](const auto& entry) { return entry.second->last_read; });
    if (Clock::now() < oldest->second->last_read + patience)
      return Error{Code::exhausted, fmt::format("a sandbox has at most {} watches", max_watches),
                   "End one, or watch a whole tree with one."};
    RETURN_IF_ERROR(end(std::string(oldest->first)));
  }
  auto account = account_named(request.user);
  if (!account) return account.error();
  const auto watch = std::make_shared<Watch>(request, std::move(*account));
  RETURN_IF_ERROR(watch->open());
  by_id_[request.id] = watch;
  return Empty{};
}

Task<Result<std::vector<wire::FileEvent>>> Watches::read(wire::ReadWatch request,
                                                         wire::Incoming& call) {
  if (!by_id_.contains(request.id)) co_return no_watch(request.id);
  const std::shared_ptr<Watch> watch = by_id_.at(request.id);
  watch->last_read = Clock::now();
  call.channel->on_close([&watch] { watch->changed.notify(); });
  const Undo forget([&] { call.channel->on_close(nullptr); });
  co_await watch->changed.wait_until(
      [&] { return !watch->events.empty() || watch->failure || call.channel->closed(); },
      after(Milliseconds(request.wait_ms)));

  std::vector<wire::FileEvent> events;
  while (!watch->events.empty() && events.size() < events_in_a_reply && !call.channel->closed()) {
    events.push_back(std::move(watch->events.front()));
    watch->events.pop_front();
  }
  if (const std::optional<Error>& failure = watch->failure; events.empty() && failure)
    co_return *failure;
  co_return events;
}

Result<Empty> Watches::end(const std::string& id) {
  const auto entry = by_id_.extract(id);
  if (!entry) return no_watch(id);
  entry.mapped()->close(no_watch(id));
  return Empty{};
}

}  // namespace paddock::guest
