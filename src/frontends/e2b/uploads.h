#pragma once

#include "frontends/e2b/session.h"

namespace paddock::e2b {

inline constexpr auto upload_segment = "template-uploads";

// The archives of COPY steps, which arrive before anyone has said what the build begins with. They
// wait in files that have no name, and so go with the gateway.
class Uploads {
 public:
  using File = std::shared_ptr<const Fd>;

  Uploads(const Services& services, std::string folder, std::int64_t disk_reserve)
      : services_(services), folder_(std::move(folder)), disk_reserve_(disk_reserve) {}

  // Null if that person has not sent it lately.
  File find(const Caller& caller, const std::string& hash);
  // The path to which it can be sent, with no key.
  [[nodiscard]] std::string path_for(const Caller& caller, const std::string& hash) const;
  Task<Result<>> receive(http::Exchange& exchange, std::string token);
  void forget_old();

  // The archive, without any compression.
  static Source content_of(File file);

 private:
  using Key = std::tuple<std::string, std::string, std::string>;  // Workspace, person and hash.

  struct Upload {
    File file;
    Deadline kept_until;
  };

  const Services& services_;
  std::string folder_;
  std::int64_t disk_reserve_;
  std::map<Key, Upload> all_;
};

}  // namespace paddock::e2b
