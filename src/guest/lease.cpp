#include "guest/lease.h"

#include "guest/files.h"

namespace paddock::guest {

Result<std::unique_ptr<LeaseFolder>> LeaseFolder::make(const std::string& job,
                                                       const wire::Lease& lease,
                                                       const std::optional<Account>& owner) {
  // In the system's list, since any program may dial a secret's host while the lease lasts.
  if (!lease.authority.empty()) {
    const std::string trusted = text_of_file(wire::trusted_authorities_path);
    if (trusted.find(lease.authority) == std::string::npos) {
      const auto added = perform(
          wire::WriteFile{wire::trusted_authorities_path, {trusted + "\n" + lease.authority}});
      if (!added) return added.error();
    }
  }
  auto folder = std::make_unique<LeaseFolder>(wire::lease_folder(job));
  const Owner who = owner ? Owner{owner->user, owner->group} : Owner{};
  RETURN_IF_ERROR(make_folder(folder->path_, 0711));
  for (const auto& [name, content] : lease.files) {
    RETURN_IF_ERROR(replace_file(folder->path_ + "/" + name, content, 0700, who));
  }
  return folder;
}

LeaseFolder::~LeaseFolder() { std::ignore = remove_tree(path_); }

}  // namespace paddock::guest
