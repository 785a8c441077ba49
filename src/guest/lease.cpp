#include "guest/lease.h"

#include "guest/files.h"

namespace paddock::guest {

Result<> trust_authority(const std::string& certificate) {
  if (certificate.empty()) return {};
  if (text_of_file(wire::proxy_authority_path) != certificate)
    RETURN_IF_ERROR(perform(wire::WriteFile{wire::proxy_authority_path, {certificate}}));
  const std::string trusted = text_of_file(wire::trusted_authorities_path);
  if (trusted.find(certificate) != std::string::npos) return {};
  RETURN_IF_ERROR(
      perform(wire::WriteFile{wire::trusted_authorities_path, {trusted + "\n" + certificate}}));
  return {};
}

Result<std::unique_ptr<LeaseFolder>> LeaseFolder::make(const std::string& job,
                                                       const wire::Lease& lease,
                                                       const std::optional<Account>& owner) {
  // In the system's list, since any program may dial a secret's host while the lease lasts.
  RETURN_IF_ERROR(trust_authority(lease.authority));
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
