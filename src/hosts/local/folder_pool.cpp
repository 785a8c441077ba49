#include "base/files.h"
#include "base/text.h"
#include "hosts/local/instance_files.h"
#include "hosts/local/pool.h"
#include "hosts/local/private_mounts.h"
#include "os/process.h"

namespace paddock {
namespace {

class FolderPool final : public Pool {
 public:
  explicit FolderPool(std::string mount) : mount_(std::move(mount)) {}

  Result<> create(const std::string& disk) override {
    const auto made = make_folder(disk);
    return made ? commit() : made;
  }

  Result<> copy(const std::string& from, const std::string& to,
                const std::stop_token& stop) override {
    const auto copied = copy_tree(from, to, stop);
    return copied ? sync() : copied;
  }
  std::int64_t copy_bytes(const std::string& disk) override { return tree_bytes(disk); }
  void flush(const std::string& /*disk*/) override {}
  Result<> destroy(const std::string& disk) override { return remove_tree(disk); }
  Result<> limit(const std::string& /*disk*/, std::int64_t /*bytes*/) override { return {}; }
  std::int64_t usage(const std::string& /*disk*/) override { return 0; }
  Result<> sync() override { return sync_file_system(mount_); }
  Result<> commit() override { return sync_with_folder(instances_path); }
  std::int64_t free_bytes() override { return paddock::free_bytes(mount_); }
  Result<> make_room() override { return {}; }
  Result<bool> give_back() override { return false; }

 private:
  std::string mount_;
};

}  // namespace

Result<> copy_tree(const std::string& from, const std::string& to, const std::stop_token& stop) {
  return run_command(
      {.argv = {"cp", "--archive", "--preserve=xattr", "--reflink=auto", "-T", from, to},
       .setup = {step::DieWithParent{}},
       .stop = stop},
      1h);
}

std::int64_t tree_bytes(const std::string& path) {
  std::int64_t bytes = 0;
  const auto read_sum = [&](std::string_view line) {
    bytes = parse_integer(line.substr(0, line.find('\t'))).value_or(bytes);
  };
  std::ignore =
      run_command({.argv = {"du", "--summarize", "--one-file-system", "--block-size=1", path},
                   .setup = {step::DieWithParent{}}},
                  10min, read_sum);
  return bytes;
}

Result<std::unique_ptr<Pool>> open_folder_pool(const std::string& folder,
                                               const std::string& mount) {
  RETURN_IF_ERROR(make_folder(folder));
  RETURN_IF_ERROR(bind_folder(folder, mount));
  return std::make_unique<FolderPool>(mount);
}

}  // namespace paddock
