#pragma once

#include "sandboxes/creation.h"

namespace paddock {

struct HoldView {
  std::string expires_at;
  std::string reason;

  template <class View>
  static void describe(Fields<View>& fields) {
    fields.optional("expires_at", &HoldView::expires_at, "When the hold ends.");
    fields.optional("reason", &HoldView::reason, "Why it is held.");
  }
};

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
  std::optional<bool> memory;
  std::string parent;
  std::string expires_at;
  std::optional<HoldView> hold;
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
    fields.optional("memory", &SandboxView::memory,
                    "At rest: whether its processes are saved. After a fork or a start: whether "
                    "they came along.");
    fields.optional("parent", &SandboxView::parent,
                    "The id of the sandbox that it was forked from.");
    fields.optional("expires_at", &SandboxView::expires_at, "When it will be deleted.");
    fields.optional("hold", &SandboxView::hold, "While it is held awake: expires_at and reason.");
    fields.optional("note", &SandboxView::note, "What it waits for, or what happened to it.");
  }
};

struct Repeatable {
  std::string idempotency_key;
};

template <class Arguments>
void describe_naming(Fields<Arguments>& fields) {
  fields.optional("labels", &Naming::labels, "Your own keys and values, to find it by.")
      .max_bytes(8 * kib);
  fields.optional("ttl_seconds", &Naming::ttl_seconds, "Delete it after this long. Default: never.")
      .range(1, 366 * 86'400);
  fields
      .optional("idempotency_key", &Repeatable::idempotency_key,
                "A repeat with the same key gives what the first call made. Also the header "
                "Idempotency-Key.")
      .max_bytes(255);
}

SandboxView view_of(const Sandbox& sandbox, const Sandboxes& sandboxes);
// For one that has just started.
SandboxView view_with_memory(const Sandbox& sandbox, const Sandboxes& sandboxes);
std::optional<HoldView> hold_view(const SandboxRecord& record);
std::string describe_limits(const Limits& limits, const Traits& traits);

}  // namespace paddock
