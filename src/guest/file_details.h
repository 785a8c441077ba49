#pragma once

// Requests about the names, owners and modes of files.

#include <map>

#include "base/files.h"
#include "wire/file_details_protocol.h"
#include "wire/rpc.h"

namespace paddock::guest {

// Describes files, and reads the names of users and groups only once for all of them.
class FileDescriber {
 public:
  FileDescriber();

  Result<wire::FileDetails> operator()(const std::string& path);

 private:
  std::string users_;
  std::string groups_;
  std::map<uid_t, std::string> user_names_;
  std::map<gid_t, std::string> group_names_;
};

// Whoever the caller is, for no name.
Result<Owner> owner_named(const std::string& name);
// Makes the folders that lead to `path`, and gives the new ones to `owner`.
Result<> make_parents(const std::string& path, Owner owner);
Result<> set_attributes(int file, const StringMap& attributes);

Task<Result<wire::FileDetails>> describe_file(wire::DescribeFile request, wire::Incoming& call);
Result<wire::FileDetails> perform(const wire::MakeFolder& request);
Result<bool> perform(const wire::RenameFile& request);
Result<wire::FileDetails> perform(const wire::SetPermissions& request);

}  // namespace paddock::guest
