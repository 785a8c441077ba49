#include "hosts/local/shared_memory.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "base/log.h"

namespace paddock {
namespace {

// A holder takes about half of this itself.
constexpr std::int64_t worth_a_holder = 4 * mib;
// After the last instance that shared its pages, so that the next fork finds it.
constexpr auto holder_lingers = 20s;

using PageFiles = std::vector<dumps::PageFile>;

std::int64_t bytes_among(const PageFiles& files, const std::set<dumps::FileIdentity>& held) {
  std::int64_t bytes = 0;
  for (const auto& file : files) bytes += held.contains(file.identity) ? file.bytes : 0;
  return bytes;
}

PageFiles not_among(PageFiles files, const std::set<dumps::FileIdentity>& held) {
  std::erase_if(files, [&](const auto& file) { return held.contains(file.identity); });
  return files;
}

std::int64_t bytes_of(const PageFiles& files) {
  std::int64_t bytes = 0;
  for (const auto& file : files) bytes += file.bytes;
  return bytes;
}

// Those that a further restore may come for.
PageFiles in_other_dumps(PageFiles files) {
  std::erase_if(files, [](const auto& file) { return !file.has_other_links; });
  return files;
}

bool is_deleted(const Fd& file) {
  struct stat info{};
  return ::fstat(file.get(), &info) != 0 || info.st_nlink == 0;
}

}  // namespace

std::list<SharedMemory::Entry>::iterator SharedMemory::find_closest(const PageFiles& files) {
  auto closest = entries_.end();
  std::int64_t most = 0;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    const std::int64_t bytes = bytes_among(files, entry->files);
    if (bytes <= most || (entry->holder && entry->holder->has_ended())) continue;
    closest = entry;
    most = bytes;
  }
  return closest;
}

SharedMemory::Holder SharedMemory::closest_to(const std::string& dump) {
  const PageFiles files = dumps::page_files(dump);
  const std::scoped_lock lock(mutex_);
  const auto closest = find_closest(files);
  return closest == entries_.end() ? nullptr : closest->holder;
}

std::int64_t SharedMemory::bytes_to_load(const InstanceId& instance) {
  const PageFiles files = dumps::page_files(dumps::path(instance));
  const std::int64_t all = dumps::memory_bytes(instance);
  const std::scoped_lock lock(mutex_);
  const auto closest = find_closest(files);
  if (closest == entries_.end() || !closest->holder) return all;
  const std::int64_t held = std::min(closest->holder->bytes(), bytes_among(files, closest->files));
  // The last part is for page tables.
  return std::min(all,
                  std::max(all - held, bytes_of(not_among(files, closest->files))) + (all / 256));
}

Result<SharedMemory::Holder> SharedMemory::load(const InstanceId& instance, const Holder& parent,
                                                std::int64_t bytes, const ClaimMemory& claim,
                                                const std::stop_token& stop) {
  const auto room = claim(bytes);
  if (!room) return room.error();
  const MemoryHolder::Load what{dumps::path(instance), cgroup_, stop};
  auto holder = parent ? parent->derive(what) : MemoryHolder::load(criu_, what);
  if (holder) return std::make_shared<const MemoryHolder>(std::move(*holder));
  if (!stop.stop_requested()) log("{} cannot share its memory: {}", instance, holder.error().cause);
  return Holder();
}

Result<SharedMemory::Holder> SharedMemory::holder_for(const InstanceId& instance,
                                                      std::int64_t memory_limit,
                                                      const ClaimMemory& claim,
                                                      const std::stop_token& stop) {
  const std::int64_t memory = dumps::memory_bytes(instance);
  // Or an instance could grow without bound, by having its memory held again and again.
  if (memory > 2 * memory_limit || !dumps::is_whole(instance)) return Holder();
  const PageFiles files = dumps::page_files(dumps::path(instance));
  if (files.empty()) return Holder();

  std::unique_lock lock(mutex_);
  auto closest = entries_.end();
  const auto is_loaded = [&] {
    closest = find_closest(files);
    return closest == entries_.end() || closest->holder;
  };
  if (!loaded_.wait(lock, stop, is_loaded)) return call_cancelled();
  const Holder parent = closest == entries_.end() ? nullptr : closest->holder;
  if (parent) closest->needed_until = after(holder_lingers);
  const PageFiles missing = parent ? not_among(files, closest->files) : files;
  // With shared pages it may have come closer to its limit than a plain restore allows.
  const bool fits_alone = std::min(bytes_of(missing), memory) < memory_limit / 10 * 9;
  if (bytes_of(in_other_dumps(missing)) < worth_a_holder && fits_alone) return parent;

  const auto entry = entries_.emplace(entries_.end());
  entry->family = parent ? closest->family : instance;
  for (const auto& file : files) entry->files.insert(file.identity);
  entry->largest_file =
      open_file(std::ranges::max(files, {}, &dumps::PageFile::bytes).path, O_PATH).value_or(Fd());
  lock.unlock();
  auto holder = load(instance, parent, std::min(bytes_of(missing), memory), claim, stop);
  lock.lock();
  entry->holder = holder.value_or(nullptr);
  entry->needed_until = after(holder_lingers);
  if (!entry->holder) entries_.erase(entry);
  loaded_.notify_all();
  return holder;
}

void SharedMemory::track(const InstanceId& instance, const Cgroup& cgroup,
                         std::int64_t memory_limit, const Holder& from) {
  if (cgroup.restored_shared_bytes() == 0) return;
  const std::scoped_lock lock(mutex_);
  User& user = users_.emplace(instance, User{.cgroup = cgroup, .family = instance}).first->second;
  user.memory_limit = memory_limit;
  const auto entry = std::ranges::find(entries_, from, &Entry::holder);
  if (!from || entry == entries_.end()) return;
  user.holder = from;
  user.family = entry->family;
}

void SharedMemory::forget(const InstanceId& instance) {
  const std::scoped_lock lock(mutex_);
  users_.erase(instance);
}

std::int64_t SharedMemory::sharers(const InstanceId& instance) {
  const std::scoped_lock lock(mutex_);
  const auto own = users_.find(instance);
  if (own == users_.end()) return 1;
  return std::ranges::count_if(
      users_, [&](const auto& user) { return user.second.family == own->second.family; });
}

// A holder also keeps the pages that all its instances have since changed or freed.
void SharedMemory::keep_if_shared(const User& user) {
  const std::scoped_lock lock(mutex_);
  const Holder holder = user.holder.lock();
  const auto entry = std::ranges::find(entries_, holder, &Entry::holder);
  if (holder && entry != entries_.end() && entry->needed_until < after(holder_lingers / 2) &&
      user.cgroup.shared_bytes() > holder->bytes() / 2)
    entry->needed_until = after(holder_lingers);
}

void SharedMemory::tend() {
  std::unique_lock lock(mutex_);
  const auto users = users_;
  lock.unlock();
  for (const auto& [instance, user] : users) {
    user.cgroup.enforce_limit_with_shared_memory(user.memory_limit);
    keep_if_shared(user);
  }
  end_holders([](const Entry& entry) {
    return Clock::now() > entry.needed_until || entry.holder->has_ended() ||
           is_deleted(entry.largest_file);
  });
}

void SharedMemory::end_holders_of_deleted_dumps() {
  end_holders([](const Entry& entry) { return is_deleted(entry.largest_file); });
}

std::int64_t SharedMemory::spare_bytes() {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, std::int64_t> by_family;
  for (const Entry& entry : entries_) {
    if (entry.holder)
      by_family[entry.family] = std::max(by_family[entry.family], entry.holder->bytes());
  }
  for (const auto& user : users_) by_family.erase(user.second.family);
  for (const Entry& entry : entries_) {
    if (entry.holder.use_count() != 1) by_family.erase(entry.family);
  }
  std::int64_t bytes = 0;
  for (const auto& family : by_family) bytes += family.second;
  return bytes;
}

bool SharedMemory::end_idle_holders() {
  return end_holders([&](const Entry& entry) {
    return std::ranges::none_of(users_, [&](const auto& user) {
      return user.second.holder.lock() == entry.holder &&
             user.second.cgroup.shared_bytes() > entry.holder->bytes() / 10 * 9;
    });
  });
}

bool SharedMemory::end_holders(const std::function<bool(const Entry&)>& should_end) {
  std::list<Entry> ending;  // Outlives the lock.
  const std::scoped_lock lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->holder.use_count() == 1 && should_end(*entry))
      ending.splice(ending.end(), entries_, entry);
  }
  return !ending.empty();
}

}  // namespace paddock
