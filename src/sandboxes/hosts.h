#pragma once

#include <set>

#include "hosts/operator/client.h"
#include "sandboxes/record.h"
#include "store/collection.h"

namespace paddock {

// A host that a workspace brought.
struct HostRecord {
  std::string name;
  std::string id;
  std::string kind;
  std::string token_digest;
  bool never_sleep = false;
  bool draining = false;
  HostCapabilities capabilities;  // As its operator last gave them.

  static void describe(Fields<HostRecord>& fields);
  // In place of the one before.
  std::string new_token();
};

// The local host, and those whose operators dial in. A key is as `SandboxRecord::host_key` gives
// it.
class Hosts {
 public:
  Hosts(Store& store, Host& local, HostCapabilities capabilities)
      : store_(store),
        local_(local),
        local_capabilities_(std::move(capabilities)),
        records_(store, "host") {}

  Task<Result<>> load() { return records_.load(); }
  [[nodiscard]] const Collection<HostRecord>& records() const { return records_; }

  // It lasts as long as the gateway. One that is offline or unknown fails every call.
  Host& at(const std::string& key) { return key.empty() ? local_ : client(key); }
  Host& of(const SandboxRecord& record) { return at(record.host_key()); }
  Host& local() { return local_; }
  [[nodiscard]] const HostCapabilities& capabilities_of(const SandboxRecord& record) const;
  [[nodiscard]] bool online(const std::string& key) const;
  Error offline(const std::string& key) { return client(key).offline(); }
  // Whether the record's host takes another sandbox.
  Result<> expect_open(const SandboxRecord& record);
  // Images are sent to a host one at a time.
  Semaphore& imports(const std::string& key) { return imports_[key]; }

  Task<Result<>> add(std::string workspace, HostRecord host);
  Task<Result<HostRecord>> change(std::string workspace, std::string name,
                                  std::function<void(HostRecord&)> alter);
  Task<Result<HostRecord>> remove(std::string workspace, std::string name);

  // The workspace and the host of an operator, from its Authorization header.
  [[nodiscard]] Result<std::pair<std::string, HostRecord>> identify(
      std::string_view authorization) const;
  // Until the operator has gone. `on_join` is given the host's key.
  using Joiner = std::function<Task<Result<>>(std::string)>;
  Task<> attend(std::string workspace, HostRecord host, std::shared_ptr<Stream> stream,
                Joiner on_join);

 private:
  OperatorClient& client(const std::string& key);
  Task<> take_capabilities(std::string workspace, std::string name, Joiner& on_join,
                           HostCapabilities capabilities);

  Store& store_;
  Host& local_;
  HostCapabilities local_capabilities_;
  Collection<HostRecord> records_;
  std::map<std::string, OperatorClient> clients_;
  std::set<std::string> introduced_;  // Their operators have given their traits.
  std::map<std::string, Semaphore> imports_;
  Semaphore changing_;
};

}  // namespace paddock
