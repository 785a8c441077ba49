#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/connect.h"
#include "images/image_cache.h"

namespace paddock::cli {
namespace {

// Root needs no gateway for this, so the first image can be built before one starts.
Result<json::value> build_here(const std::string& name, bool force) {
  ::umask(022);
  const auto cache = ImageCache::open(cache_folder());
  if (!cache) return cache.error();
  const auto image =
      cache->build(name, force, [&](auto step) { remark(name + ": " + std::string(step)); });
  if (!image) return image.error();
  return encode(*image);
}

Task<Result<json::value>> build(Common common, std::string name, bool force) {
  const auto gateway = choose_gateway(common);
  if (!gateway) co_return gateway.error();
  if (gateway->url.empty() && ::geteuid() == 0) co_return build_here(name, force);
  const auto client = make_client(common, *gateway);
  if (!client) co_return client.error();
  co_return co_await call(*client, "image_build", {{"image", name}, {"force", force}});
}

}  // namespace

Task<int> image_build_command(Common common, std::string name, bool force) {
  const auto image = co_await build(common, name, force);
  if (!image) co_return fail(common, image.error());
  common.json ? print_json(*image)
              : print(name + " is " + std::string(string_of(member(*image, "id"))));
  co_return 0;
}

}  // namespace paddock::cli
