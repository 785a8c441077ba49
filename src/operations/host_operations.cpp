#include "operations/catalog.h"
#include "sandboxes/sandboxes.h"

namespace paddock {
namespace {

struct GetHost {
  static constexpr OperationInfo info{.name = "host_get",
                                      .summary = "Describe what the local host can do.",
                                      .route = "GET /v1/hosts/local",
                                      .scope = Scope::read_only};
  using Reply = Traits;

  static void describe(Fields<GetHost>& /*fields*/) {}

  static Task<Result<Reply>> run(Call& call, GetHost /*args*/) { co_return call.sandboxes.traits; }
};

struct BuildImage {
  static constexpr OperationInfo info{.name = "image_build",
                                      .summary = "Build a built-in image, if it is not built yet.",
                                      .route = "POST /v1/images/{image}/build",
                                      .effect = Effect::adds,
                                      .scope = Scope::admin};
  using Reply = Image;
  std::string image;
  bool force = false;

  static void describe(Fields<BuildImage>& fields) {
    fields.required("image", &BuildImage::image, "The image's name.").max_bytes(200);
    fields.optional("force", &BuildImage::force,
                    "Build it again, with today's packages. Sandboxes keep the one they have.");
  }

  static Task<Result<Reply>> run(Call& call, const BuildImage& args) {
    return call.sandboxes.host.build_image(args.image, args.force, call.on_event);
  }
};

}  // namespace

std::vector<Operation> host_operations() { return {declare<GetHost>(), declare<BuildImage>()}; }

}  // namespace paddock
