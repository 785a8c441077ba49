#pragma once

#include "frontends/e2b/template_build.h"

namespace paddock::e2b {

// The routes that build a template, and the builds of the last hour. Those are kept only in memory.
class Builds {
 public:
  Builds(const Services& services, std::string folder, std::int64_t disk_reserve)
      : uploads(services, std::move(folder), disk_reserve) {}

  Routes routes();
  // Never returns.
  Task<> forget_old();

  Uploads uploads;

 private:
  Answer request_build(Request& request);
  Answer link_for_upload(Request& request);
  Answer start(Request& request);
  Answer status(Request& request);
  [[nodiscard]] Result<std::shared_ptr<TemplateBuild>> find(const Request& request) const;
  Result<> make_room_in(const std::string& workspace);

  std::map<std::string, std::shared_ptr<TemplateBuild>> by_id_;
};

}  // namespace paddock::e2b
