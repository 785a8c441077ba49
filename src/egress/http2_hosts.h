#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

struct nghttp2_hd_inflater;

namespace paddock {

// Reads the hosts that a client's HTTP/2 requests name, from the frames that follow its preface.
// The input may be hostile.
class Http2Hosts {
 public:
  Http2Hosts();

  // Gives those that these bytes complete, and an empty one for a request that names none.
  Result<std::vector<std::string>> feed(std::string_view bytes);

 private:
  Result<> read_headers(std::vector<std::string>& hosts);
  Result<> read_field(std::string_view name, std::string_view value,
                      std::vector<std::string>& hosts);

  std::unique_ptr<nghttp2_hd_inflater, void (*)(nghttp2_hd_inflater*)> inflater_;
  std::string frame_;  // Its header, and for a frame of headers its payload too.
  std::size_t skipping_ = 0;
  bool is_request_ = false;
  bool has_host_ = false;
};

}  // namespace paddock
