#pragma once

#include "base/enums.h"
#include "base/fields.h"
#include "base/units.h"

// The part of the guest protocol that is about a sandbox setting itself up.
namespace paddock::wire {

// A command line that the guest runs by itself.
struct SetupStep {
  std::string name;  // For the log.
  std::string command;
  std::string cwd;
  std::string user;
  std::int64_t port = 0;  // Of a service: it is up once something listens there.
  std::string key;        // Of a hook with secrets, which the gateway must bring.

  bool operator==(const SetupStep&) const = default;

  static void describe(Fields<SetupStep>& fields) {
    fields.required("name", &SetupStep::name);
    fields.required("command", &SetupStep::command);
    fields.required("cwd", &SetupStep::cwd);
    fields.optional("user", &SetupStep::user);
    fields.optional("port", &SetupStep::port);
    fields.optional("key", &SetupStep::key);
  }
};

// A guest follows the first plan that it gets after its boot. It follows a later one only if that
// has another lineage, as when its memory has been saved as an image.
struct SetupPlan {
  // The disk remembers how far `on_create` has come under this name. Forks share it.
  std::string lineage;
  std::vector<SetupStep> on_create;
  std::vector<SetupStep> on_start;
  std::vector<SetupStep> services;
  // The profile's. Hooks may be what makes them, so hooks of one kind use each only if it exists
  // when the first of them begins.
  std::string user;
  std::string workdir;
  // Gives the workspace to the user, before on_create runs as that user.
  std::optional<SetupStep> hand_over;
  // Gives the workdir to the user, after on_create, unless the image had it.
  std::optional<SetupStep> hand_over_workdir;

  static void describe(Fields<SetupPlan>& fields) {
    fields.required("lineage", &SetupPlan::lineage);
    fields.optional("on_create", &SetupPlan::on_create);
    fields.optional("on_start", &SetupPlan::on_start);
    fields.optional("services", &SetupPlan::services);
    fields.optional("user", &SetupPlan::user);
    fields.optional("workdir", &SetupPlan::workdir);
    fields.optional("hand_over", &SetupPlan::hand_over);
    fields.optional("hand_over_workdir", &SetupPlan::hand_over_workdir);
  }
};

enum class SetupPhase : std::uint8_t { creating, starting, ready, failed };

constexpr auto enum_names(SetupPhase /*value*/) {
  return std::to_array<std::string_view>({"creating", "starting", "ready", "failed"});
}

struct SetupState {
  SetupPhase phase = SetupPhase::ready;
  std::string problem;  // One line, if it has failed.
  std::string awaits;   // The key of a hook.

  bool operator==(const SetupState&) const = default;
  [[nodiscard]] bool under_way() const {
    return phase == SetupPhase::creating || phase == SetupPhase::starting;
  }

  static void describe(Fields<SetupState>& fields) {
    fields.required("phase", &SetupState::phase);
    fields.optional("problem", &SetupState::problem).max_bytes(2 * kib);
    fields.optional("awaits", &SetupState::awaits).max_bytes(64);
  }
};

// A cursor is the boot's number times this, plus an offset in its log. So one from an earlier boot
// is told apart, and reads from the start.
inline constexpr std::int64_t cursors_per_boot = 1'000'000'000'000;
inline constexpr std::int64_t boot_numbers = 999;

struct ReadSetup {
  static constexpr std::string_view method = "setup.read";
  std::int64_t since = 0;
  std::int64_t max_bytes = 0;
  std::optional<SetupState> unlike;  // First wait until the state is another than this.

  struct Reply {
    SetupState state;
    Bytes output;
    std::int64_t next = 0;
    std::int64_t skipped = 0;  // Bytes before `output` that are no longer kept.
    bool more = false;

    static void describe(Fields<Reply>& fields) {
      fields.required("state", &Reply::state);
      fields.required("output", &Reply::output);
      fields.required("next", &Reply::next).range(0, boot_numbers * cursors_per_boot);
      fields.required("skipped", &Reply::skipped);
      fields.optional("more", &Reply::more);
    }
  };

  static void describe(Fields<ReadSetup>& fields) {
    fields.required("since", &ReadSetup::since);
    fields.required("max_bytes", &ReadSetup::max_bytes);
    fields.optional("unlike", &ReadSetup::unlike);
  }
};

}  // namespace paddock::wire
