#pragma once

#include "sandboxes/instance_collector.h"
#include "sandboxes/storage.h"
#include "sandboxes/warm_pool.h"

namespace paddock {

// What an image that was saved with its memory knows of the sandbox that it was.
struct SavedProcesses {
  std::int64_t bytes = 0;
  std::vector<Mount> mounts;
  bool containers = false;
  std::vector<Service> services;  // Besides those of its profile.
  std::string lineage;
  std::string setup_digest;
  StringMap env;  // The sandbox's own.

  static void describe(Fields<SavedProcesses>& fields);
};

// An image that a workspace brought or made.
struct ImageRecord {
  std::string workspace;
  std::string name;
  std::string source;  // Where it came from, in words.
  std::string size;    // The size that it fixes, if it does.
  Image image;
  std::int64_t created_unix_ms = 0;
  std::string owner;
  std::int64_t bytes = 0;  // Beyond the built-in or pulled image below it.

  std::optional<SavedProcesses> processes;
  std::string feature_json;  // What a fork of the sandbox that it was would have inherited.
  bool is_template = false;  // Nobody can use it by its name.
  StringMap labels;

  static void describe(Fields<ImageRecord>& fields);
};

Store::Statement saving_image(const ImageRecord& record);
// Those that hold its files.
std::vector<std::string> instances_of(const Image& image);

// Every such image. Each keeps its instances pinned.
class Images : public LifecycleHooks {
 public:
  Images(Store& store, InstanceCollector& collector, WarmPool& warm_pool)
      : store_(store), collector_(collector), warm_pool_(warm_pool) {}

  // Before the collector is swept.
  Task<Result<>> load();

  // By name or id. Null if the workspace has none. It lasts until the next suspension.
  [[nodiscard]] const ImageRecord* find(const Caller& caller, std::string_view reference) const;
  [[nodiscard]] Error no_such(const Caller& caller, std::string_view reference) const;
  [[nodiscard]] std::vector<ImageRecord> list(const Caller& caller) const;

  // The functions above pass over these.
  [[nodiscard]] std::vector<ImageRecord> templates_in(const std::string& workspace) const;

  [[nodiscard]] const auto& all() const { return by_id_; }
  [[nodiscard]] std::vector<StoredItem> stored_in(const std::string& workspace) const override;

  // Keeps the image's files, even if it is removed or replaced from now on.
  [[nodiscard]] Result<> hold(const Image& image, InstancePins& pins) const;

  // Takes the place of one with the same name. Sandboxes that were made from that keep its files.
  Task<Result<>> add(ImageRecord record);
  Task<Result<>> remove(std::string id);

 private:
  void remember(ImageRecord record);
  Task<> forget(std::string id);

  Store& store_;
  InstanceCollector& collector_;
  WarmPool& warm_pool_;
  std::map<std::string, ImageRecord, std::less<>> by_id_;
  Semaphore changing_;
};

}  // namespace paddock
