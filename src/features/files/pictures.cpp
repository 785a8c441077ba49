#include "features/files/pictures.h"

#include <fmt/core.h>

#include "crypto/base64.h"
#include "features/files/file_content.h"
#include "wire/file_protocol.h"

namespace paddock {

Task<Result<Picture>> read_picture(const SandboxHandle& handle, std::string path) {
  const auto file =
      co_await handle.ask(wire::ReadFile{.path = path, .max_bytes = max_picture_bytes});
  if (!file) co_return file.error();
  const auto type = picture_type(file->content.data);
  if (!file->more && !type.empty())
    co_return Picture{std::string(type), to_base64(file->content.data)};
  co_return Error{
      Code::too_large,
      fmt::format("{} is over {}, or is no picture", quote(path), format_size(max_picture_bytes)),
      "Scale it down, or download it."};
}

}  // namespace paddock
