#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"
#include "base/units.h"

namespace paddock {

struct NewImage {
  std::string name;
  std::string size;
  StringMap environment;  // On top of that of its base.
  std::string source;
  std::string user;
  std::string workdir;
  StringMap labels;
};

struct BuildStep {
  std::string run;
  std::string cwd;
  StringMap env;

  static void describe(Fields<BuildStep>& fields) {
    fields.required("run", &BuildStep::run).max_bytes(100'000);
    fields.optional("cwd", &BuildStep::cwd).max_bytes(4095);
    fields.optional("env", &BuildStep::env).sensitive().max_bytes(200 * kib);
  }
};

struct Build {
  std::string base;
  std::string profile;
  std::vector<BuildStep> steps;
};

}  // namespace paddock

namespace paddock::api {

struct ImageView {
  std::string name;
  std::string id;
  std::string source;
  std::string size;
  std::string created_at;
  StringMap environment;
  std::int64_t sandboxes = 0;
  std::string user;
  std::string workdir;
  bool memory = false;
  StringMap labels;

  template <class View>
  static void describe(Fields<View>& fields) {
    fields.required("name", &ImageView::name, "Unique in the workspace.");
    fields.optional("id", &ImageView::id,
                    "Its img_ id. A built-in image has none until it is built.");
    fields.required("source", &ImageView::source, "Where it came from.");
    fields.optional("size", &ImageView::size, "The size that it fixes.");
    fields.optional("created_at", &ImageView::created_at, "In RFC 3339.");
    fields.required("environment", &ImageView::environment,
                    "The variables that commands start with.");
    fields.required("sandboxes", &ImageView::sandboxes,
                    "How many of the workspace's sandboxes were made from it.");
    fields.optional("user", &ImageView::user, "Whom commands run as, unless the profile says.");
    fields.optional("workdir", &ImageView::workdir, "Where they run, likewise.");
    fields.required("memory", &ImageView::memory, "Whether it has running processes.");
    fields.optional("labels", &ImageView::labels, "As they were given.");
  }
};

template <class Arguments>
void describe_new_image(Fields<Arguments>& fields) {
  fields
      .required("image", &NewImage::name,
                "The image's name. An earlier one of that name is replaced.")
      .audited(AuditRole::subject)
      .max_bytes(200);
  fields.optional("size", &NewImage::size, "A size that every sandbox of it has.");
  fields.optional("labels", &NewImage::labels, "Your own keys and values.").max_bytes(64 * kib);
  fields.optional("env", &NewImage::environment, "Variables for every command.")
      .sensitive()
      .max_bytes(200 * kib);
}

struct ListImages {
  static constexpr OperationInfo info{
      .name = "image_list",
      .summary = "List the built-in images and the workspace's own.",
      .route = "GET /v1/images",
      .scope = Scope::read_only};

  struct Reply {
    std::vector<ImageView> images;

    static void describe(Fields<Reply>& fields) {
      fields.required("images", &Reply::images, "Each as image_save gives it.");
    }
  };

  static void describe(Fields<ListImages>& /*fields*/) {}
};

struct SaveImage : InSandbox, NewImage {
  static constexpr OperationInfo info{
      .name = "image_save",
      .summary = "Keep a sandbox's disk, with its workspace, as an image.",
      .route = "POST /v1/sandboxes/{sandbox}/save",
      .effect = Effect::changes,
      .scope = Scope::full};
  using Reply = ImageView;
  bool memory = false;

  static void describe(Fields<SaveImage>& fields) {
    InSandbox::describe(fields);
    describe_new_image(fields);
    fields.optional(
        "memory", &SaveImage::memory,
        "Keep its processes too, so that sandboxes of the image start with them running.");
  }
};

struct ImportImage : NewImage {
  static constexpr OperationInfo info{
      .name = "image_import",
      .summary =
          "Make an image from the layers of an OCI image: tar archives without compression, one "
          "after another, the lowest first.",
      .route = "PUT /v1/images/{image}",
      .effect = Effect::changes,
      .scope = Scope::full,
      .shape = Shape::takes_bytes};
  using Reply = ImageView;
  std::vector<std::int64_t> layer_bytes;

  static void describe(Fields<ImportImage>& fields) {
    describe_new_image(fields);
    fields.required("layer_bytes", &ImportImage::layer_bytes,
                    "The size of each layer, as a JSON array.");
    fields.optional("source", &NewImage::source, "Where it came from, for the list.")
        .max_bytes(500);
    fields.optional("user", &NewImage::user, "As a Dockerfile's USER.").max_bytes(200);
    fields.optional("workdir", &NewImage::workdir, "As its WORKDIR.").max_bytes(max_path_bytes);
  }
};

struct BuildImage : NewImage, Build {
  static constexpr OperationInfo info{
      .name = "image_build",
      .summary =
          "Run commands in a new sandbox, and keep its disk as an image. Without a base, build the "
          "built-in image of that name.",
      .route = "POST /v1/images/{image}/build",
      .effect = Effect::runs,
      .scope = Scope::full};
  using Reply = ImageView;
  bool force = false;
  bool background = false;

  static void describe(Fields<BuildImage>& fields) {
    describe_new_image(fields);
    fields.optional("base", &Build::base, "The image to begin with.").max_bytes(200);
    fields.optional("steps", &Build::steps,
                    "Up to 1,000, each with run, and maybe cwd and env. Each has two hours.");
    fields.optional("profile", &Build::profile, "Gives the limits and network rules of the build.");
    fields.optional("force", &BuildImage::force,
                    "Build a built-in image again, with today's packages. For administrators.");
    fields.optional("background", &BuildImage::background, "Do not wait for a built-in image.");
  }
};

// If a build's error has this remedy, the name of an image follows, and then a backtick.
inline constexpr std::string_view pull_first_remedy = "Bring it in with `paddock image pull ";

// How a sandbox of a dev container's image is to be set up.
struct DevContainerPlan {
  std::string folder;  // Where the project's files belong, if not where commands run.
  Strings on_create;   // Commands, once the project's files are there.
  std::string on_start;
  std::string on_attach;
  std::vector<std::int64_t> ports;
  Strings left_out;  // Settings that have no meaning in a sandbox.

  static void describe(Fields<DevContainerPlan>& fields) {
    fields.optional("folder", &DevContainerPlan::folder);
    fields.optional("on_create", &DevContainerPlan::on_create);
    fields.optional("on_start", &DevContainerPlan::on_start);
    fields.optional("on_attach", &DevContainerPlan::on_attach);
    fields.optional("ports", &DevContainerPlan::ports);
    fields.optional("left_out", &DevContainerPlan::left_out);
  }
};

struct BuildProject : NewImage {
  static constexpr OperationInfo info{
      .name = "image_build_project",
      .summary =
          "Build an image with BuildKit, in a sandbox. The body is a tar archive with the context "
          "below context/NAME/, and beside that the Dockerfile and maybe its "
          "Dockerfile.dockerignore.",
      .route = "PUT /v1/images/{image}/project",
      .effect = Effect::runs,
      .scope = Scope::full,
      .shape = Shape::takes_bytes};

  std::string profile;
  StringMap build_arguments;
  std::string target;
  std::string devcontainer;

  struct Reply : ImageView {
    std::optional<DevContainerPlan> plan;

    static void describe(Fields<Reply>& fields) {
      ImageView::describe(fields);
      fields
          .optional("plan", &Reply::plan,
                    "For a dev container: on_create, on_start, on_attach, ports and left_out.")
          .sensitive();
    }
  };

  static void describe(Fields<BuildProject>& fields) {
    describe_new_image(fields);
    fields
        .optional("profile", &BuildProject::profile,
                  "Gives the limits and network rules of the build.")
        .max_bytes(63);
    fields.optional("build_args", &BuildProject::build_arguments, "Values for ARG.")
        .sensitive()
        .max_bytes(16 * kib);
    fields.optional("target", &BuildProject::target, "The stage to build. Default: the last.")
        .max_bytes(200);
    fields
        .optional("devcontainer", &BuildProject::devcontainer,
                  "In place of a Dockerfile: the path of a devcontainer.json in the context.")
        .max_bytes(max_path_bytes);
  }
};

struct PruneBuilds {
  static constexpr OperationInfo info{
      .name = "image_prune",
      .summary = "Delete your build caches, or as an administrator the workspace's.",
      .route = "DELETE /v1/build-cache",
      .effect = Effect::replaces,
      .scope = Scope::full};

  struct Reply {
    std::int64_t freed_bytes = 0;

    static void describe(Fields<Reply>& fields) {
      fields.required("freed_bytes", &Reply::freed_bytes, "What they took.");
    }
  };

  static void describe(Fields<PruneBuilds>& /*fields*/) {}
};

struct ExportImage {
  static constexpr OperationInfo info{
      .name = "image_export",
      .summary = "Get an image's files as one tar archive, as `docker import` takes it.",
      .route = "GET /v1/images/{image}/root",
      .scope = Scope::read_only,
      .shape = Shape::gives_bytes};
  using Reply = Empty;
  std::string image;

  static void describe(Fields<ExportImage>& fields) {
    fields.required("image", &ExportImage::image, "Its name or img_ id.")
        .audited(AuditRole::subject)
        .max_bytes(200);
  }
};

struct TagImage {
  static constexpr OperationInfo info{
      .name = "image_tag",
      .summary = "Give one of the workspace's images a further name. Nothing is copied.",
      .route = "POST /v1/images/{image}/tags",
      .effect = Effect::changes,
      .scope = Scope::full};
  using Reply = ImageView;
  std::string image;
  std::string name;

  static void describe(Fields<TagImage>& fields) {
    fields.required("image", &TagImage::image, "Its name or img_ id.")
        .audited(AuditRole::subject)
        .max_bytes(200);
    fields.required("name", &TagImage::name, "An earlier image of that name is replaced.")
        .audited()
        .max_bytes(200);
  }
};

struct DeleteImage {
  static constexpr OperationInfo info{
      .name = "image_delete",
      .summary = "Remove one of the workspace's images, unless a sandbox uses it.",
      .route = "DELETE /v1/images/{image}",
      .effect = Effect::replaces,
      .scope = Scope::full};
  using Reply = ImageView;
  bool force = false;
  std::string image;

  static void describe(Fields<DeleteImage>& fields) {
    fields.required("image", &DeleteImage::image, "Its name or img_ id.")
        .audited(AuditRole::subject)
        .max_bytes(200);
    fields.optional("force", &DeleteImage::force, "Even then. Its sandboxes keep its files.");
  }
};

using ImageOperations = OperationList<ListImages, SaveImage, ImportImage, BuildImage, BuildProject,
                                      PruneBuilds, ExportImage, TagImage, DeleteImage>;

}  // namespace paddock::api
