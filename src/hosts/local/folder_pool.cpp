#include "base/files.h"
#include "base/process.h"
#include "hosts/local/pool.h"
#include "hosts/local/private_mounts.h"

namespace paddock {
namespace {

class FolderPool final : public Pool {
 public:
  Result<> create(const std::string& disk) override { return make_folder(disk); }
  Result<> copy(const std::string& from, const std::string& to) override {
    return copy_tree(from, to);
  }
  void flush(const std::string& /*disk*/) override {}
  Result<> destroy(const std::string& disk) override { return remove_tree(disk); }
  Result<> limit(const std::string& /*disk*/, std::int64_t /*bytes*/) override { return {}; }
  std::int64_t usage(const std::string& /*disk*/) override { return 0; }
  Result<> make_room() override { return {}; }
};

}  // namespace

Result<> copy_tree(const std::string& from, const std::string& to) {
  return run_command(
      {.argv = {"cp", "--archive", "--preserve=xattr", "--reflink=auto", "-T", from, to},
       .setup = {step::DieWithParent{}}},
      1h);
}

Result<std::unique_ptr<Pool>> open_folder_pool(const std::string& folder,
                                               const std::string& mount) {
  if (auto made = make_folder(folder); !made) return made.error();
  if (auto bound = bind_folder(folder, mount); !bound) return bound.error();
  return std::make_unique<FolderPool>();
}

}  // namespace paddock
