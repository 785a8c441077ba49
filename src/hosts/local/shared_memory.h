#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "hosts/local/dumps.h"
#include "hosts/local/memory_holder.h"

namespace paddock {

// Decides which dumps get a holder, and for how long, and keeps track of the instances that share
// pages through one. Dumps have pages in common only if one was copied from the other or saved by
// an instance that came from it, so no page is ever shared between workspaces. Every call blocks.
class SharedMemory {
 public:
  using Holder = std::shared_ptr<const MemoryHolder>;
  using ClaimMemory = std::function<Result<std::shared_ptr<void>>(std::int64_t bytes)>;

  SharedMemory(std::string criu, Cgroup holders)
      : criu_(std::move(criu)), cgroup_(std::move(holders)) {}

  // The holder that the instance's dump is to be restored from, which may be a new one. Null if
  // none would help, or none can be had.
  Result<Holder> holder_for(const InstanceId& instance, std::int64_t memory_limit,
                            const ClaimMemory& claim, const std::stop_token& stop);
  // The one that has most of the dump in that folder, if any has some.
  Holder closest_to(const std::string& dump);
  // About how much more of the machine's memory a restore of the instance's dump would now take.
  std::int64_t bytes_to_load(const InstanceId& instance);

  // For an instance that runs, also again after a change of its limit. `from` may be null.
  void track(const InstanceId& instance, const Cgroup& cgroup, std::int64_t memory_limit,
             const Holder& from = nullptr);
  void forget(const InstanceId& instance);
  // How many instances it has its shared pages in common with, itself included.
  std::int64_t sharers(const InstanceId& instance);

  // Called several times a second. The kernel charges shared pages to the holders' cgroup, so this
  // makes them count toward each instance's limit. It also ends holders that are no longer needed.
  void tend();
  // What holders keep that no instance shares.
  std::int64_t spare_bytes();
  // That can lose nothing but time. Gives whether there were any.
  bool end_idle_holders();
  // Each keeps a file of its dump open, and so keeps that file's room on the disk.
  void end_holders_of_deleted_dumps();

 private:
  struct Entry {
    std::set<dumps::FileIdentity> files;
    Holder holder;  // Null while it loads.
    Fd largest_file;
    std::string family;  // The same for a holder and those derived from it.
    Deadline needed_until;
  };

  struct User {
    Cgroup cgroup;
    std::int64_t memory_limit = 0;
    std::weak_ptr<const MemoryHolder> holder;
    std::string family;
  };

  std::list<Entry>::iterator find_closest(const std::vector<dumps::PageFile>& files);
  Result<Holder> load(const InstanceId& instance, const Holder& parent, std::int64_t bytes,
                      const ClaimMemory& claim, const std::stop_token& stop);
  bool end_holders(const std::function<bool(const Entry&)>& should_end);
  void keep_if_shared(const User& user);

  std::string criu_;
  Cgroup cgroup_;
  std::mutex mutex_;
  std::condition_variable_any loaded_;
  std::list<Entry> entries_;
  std::map<InstanceId, User> users_;
};

}  // namespace paddock
