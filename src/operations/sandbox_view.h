#pragma once

#include "sandboxes/sandbox.h"

namespace paddock {

// A sandbox as callers see it.
struct SandboxView {
  std::string name;
  std::string id;
  Status status = Status::starting;
  std::string size;
  std::string region;
  std::string host;
  std::string profile;
  std::string image;
  std::string resources;
  std::string persistence;
  std::string created_at;
  StringMap labels;
  std::string note;

  template <class View>
  static void describe(Fields<View>& fields) {
    fields.required("name", &SandboxView::name, "Unique in the workspace.");
    fields.required("id", &SandboxView::id, "Its sbx_ id.");
    fields.required("status", &SandboxView::status, "Where it is in its life.");
    fields.required("size", &SandboxView::size, "The size's name.");
    fields.required("region", &SandboxView::region, "The host's region.");
    fields.required("host", &SandboxView::host, "Where it runs.");
    fields.required("profile", &SandboxView::profile, "The profile that it was made from.");
    fields.required("image", &SandboxView::image, "The image that it was made from.");
    fields.required("resources", &SandboxView::resources, "Its limits, in words.");
    fields.required("persistence", &SandboxView::persistence,
                    "What survives, and whether it sleeps.");
    fields.required("created_at", &SandboxView::created_at, "In RFC 3339.");
    fields.optional("labels", &SandboxView::labels, "Its labels.");
    fields.optional("note", &SandboxView::note, "What it waits for, or what happened to it.");
  }
};

SandboxView view_of(const Sandbox& sandbox, const Traits& traits);
std::string describe_limits(const Limits& limits, const Traits& traits);

}  // namespace paddock
