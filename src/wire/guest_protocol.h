#pragma once

// What the gateway and a guest say to each other. A guest may be far older than its gateway, so
// fields are only ever added, and added as optional.

#include <array>

#include "base/fields.h"
#include "base/units.h"
#include "wire/setup_protocol.h"

namespace paddock::wire {

inline constexpr std::int64_t guest_protocol_version = 2;

// Where a guest listens on its own loopback.
inline constexpr std::uint16_t guest_stream_port = 1;
inline constexpr std::uint16_t guest_redirect_port = 2;
inline constexpr std::uint16_t guest_dns_port = 53;

// In a container of Docker or Kubernetes. There the port for redirected connections is an HTTP
// proxy.
inline constexpr auto container_guest_folder = "/.paddock/bin";
inline constexpr auto container_guest_path = "/.paddock/bin/guest";

inline constexpr auto workspace_path = "/workspace";
inline constexpr auto guest_spool_path = "/.paddock/spool";
// Started with --trial, a guest holds a lock on this file in its spool folder, and has it mapped.
inline constexpr auto trial_lock_name = "trial";

inline constexpr std::int64_t max_file_bytes = 16 * mib;
inline constexpr std::int64_t max_excerpt_bytes = 256 * kib;
inline constexpr std::int64_t max_outbound_connections = 512;
inline constexpr std::int64_t max_label_bytes = 32 * kib;

// Tells a guest who it is. It opens every connection, and ends a quiesce.
struct Resume {
  static constexpr std::string_view method = "resume";
  std::string hostname;
  StringMap environment;  // For every job from now on.
  std::optional<SetupPlan> setup;
  bool runs_containers = false;  // It is to start a Docker Engine at its first use.
  std::string authority;         // A certificate for the sandbox to trust.

  struct Reply {
    std::int64_t version = guest_protocol_version;
    bool takes_side_connections = false;

    static void describe(Fields<Reply>& fields) {
      fields.required("version", &Reply::version);
      fields.optional("takes_side_connections", &Reply::takes_side_connections);
    }
  };

  static void describe(Fields<Resume>& fields) {
    fields.required("hostname", &Resume::hostname);
    fields.required("environment", &Resume::environment);
    fields.optional("setup", &Resume::setup);
    fields.optional("runs_containers", &Resume::runs_containers);
    fields.optional("authority", &Resume::authority);
  }
};

// Prepares for a dump: the guest gives back spare memory, and holds new jobs and changes to files
// until the next `Resume`, so that a copy never performs a request meant for its original.
struct Quiesce {
  static constexpr std::string_view method = "quiesce";
  using Reply = Empty;
  bool saves_memory =
      false;  // Then its Docker Engine must stop, since CRIU cannot save containers.

  static void describe(Fields<Quiesce>& fields) {
    fields.optional("saves_memory", &Quiesce::saves_memory);
  }
};

struct JobState {
  std::string id;
  std::string command;  // Its beginning.
  std::optional<std::int64_t> exit_code;
  bool timed_out = false;
  bool killed = false;
  std::int64_t started_unix_ms = 0;
  std::int64_t duration_ms = 0;
  std::vector<std::string> notes;
  bool masked = false;  // Its output has stars in place of a leased secret.
  std::optional<std::int64_t> pid;
  std::optional<std::int64_t> signal;  // That has ended it.
  bool has_terminal = false;
  std::string label;  // Only in a list, and while it runs.

  static void describe(Fields<JobState>& fields) {
    fields.required("id", &JobState::id).max_bytes(64);
    fields.required("command", &JobState::command).max_bytes(kib);
    fields.optional("exit_code", &JobState::exit_code).range(-1, 255);
    fields.optional("timed_out", &JobState::timed_out);
    fields.optional("killed", &JobState::killed);
    fields.required("started_unix_ms", &JobState::started_unix_ms);
    fields.required("duration_ms", &JobState::duration_ms);
    fields.optional("notes", &JobState::notes).max_bytes(8 * kib);
    fields.optional("masked", &JobState::masked);
    fields.optional("pid", &JobState::pid).range(1, INT32_MAX);
    fields.optional("signal", &JobState::signal).range(1, 127);
    fields.optional("has_terminal", &JobState::has_terminal);
    fields.optional("label", &JobState::label).max_bytes(max_label_bytes);
  }
};

// Part of an output stream: `head` from `offset`, then `skipped` bytes left out, then `tail`.
struct Excerpt {
  std::int64_t offset = 0;
  Bytes head;
  std::int64_t skipped = 0;
  Bytes tail;
  std::int64_t total = 0;  // All that the stream has had so far.

  static void describe(Fields<Excerpt>& fields) {
    constexpr std::int64_t far = gib * gib;
    fields.required("offset", &Excerpt::offset).range(0, far);
    fields.required("head", &Excerpt::head);
    fields.required("skipped", &Excerpt::skipped).range(0, far);
    fields.required("tail", &Excerpt::tail);
    fields.required("total", &Excerpt::total).range(0, far);
  }
};

struct JobReport {
  JobState state;
  Excerpt out;
  Excerpt err;

  static void describe(Fields<JobReport>& fields) {
    fields.required("state", &JobReport::state);
    fields.required("stdout", &JobReport::out);
    fields.required("stderr", &JobReport::err);
  }
};

struct TerminalSize {
  std::int64_t rows = 24;
  std::int64_t columns = 80;

  static void describe(Fields<TerminalSize>& fields) {
    fields.optional("rows", &TerminalSize::rows).range(1, 10'000);
    fields.optional("columns", &TerminalSize::columns).range(1, 10'000);
  }
};

inline constexpr auto trusted_authorities_path = "/etc/ssl/certs/ca-certificates.crt";
// They lead there, for programs that bring a list of their own.
inline constexpr std::array trusted_authorities_variables{"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
                                                          "NODE_EXTRA_CA_CERTS",
                                                          "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"};
// The gateway's alone, for update-ca-certificates and for the script that starts Chromium.
inline constexpr auto proxy_authority_path = "/usr/local/share/ca-certificates/paddock-proxy.crt";

inline std::string lease_folder(const std::string& job) { return "/dev/shm/.lease-" + job; }
inline std::string script_path(const std::string& job) { return "/dev/shm/.script-" + job; }

// A job with a lease takes all its processes and its files along when it ends, and ends when the
// connection to the gateway does.
struct Lease {
  StringMap files;                  // For its `lease_folder`.
  std::vector<std::string> masked;  // Never kept of its output.
  std::string authority;            // A certificate for the sandbox to trust.

  static void describe(Fields<Lease>& fields) {
    fields.optional("files", &Lease::files);
    fields.optional("masked", &Lease::masked);
    fields.optional("authority", &Lease::authority);
  }
};

// Starts a job and, unless it is in the background, waits for its end. The job does not depend on
// the call: it runs on if the channel closes.
struct RunJob {
  static constexpr std::string_view method = "job.run";
  using Reply = JobReport;
  std::string id;
  std::string command;
  std::string cwd;
  StringMap environment;
  Bytes input;
  bool keep_input_open = false;
  std::optional<std::int64_t> timeout_ms;
  bool background = false;
  // Sends a "started" event, then the output as "stdout" and "stderr" events. The job is slowed
  // to the pace of the reader.
  bool follow = false;
  std::int64_t max_bytes = max_excerpt_bytes;
  std::optional<TerminalSize> terminal;  // All its output is then "stdout".
  std::string user;
  std::string preferred_cwd;  // In place of `cwd`, if it exists.
  // The reply comes at once, and the channel is then the job's input and standard output.
  bool attached = false;
  std::vector<std::string> argv;   // A program to run with no shell. `command` then only names it.
  bool spare_descendants = false;  // Its timeout kills the program alone.
  std::optional<Lease> lease;
  // What is too long to be an argument. It lies at `script_path` while the job runs.
  std::optional<Bytes> script;
  std::string label;

  static void describe(Fields<RunJob>& fields) {
    fields.required("id", &RunJob::id);
    fields.required("command", &RunJob::command);
    fields.required("cwd", &RunJob::cwd);
    fields.optional("environment", &RunJob::environment);
    fields.required("input", &RunJob::input);
    fields.optional("keep_input_open", &RunJob::keep_input_open);
    fields.optional("timeout_ms", &RunJob::timeout_ms);
    fields.optional("background", &RunJob::background);
    fields.optional("follow", &RunJob::follow);
    fields.required("max_bytes", &RunJob::max_bytes);
    fields.optional("terminal", &RunJob::terminal);
    fields.optional("user", &RunJob::user);
    fields.optional("preferred_cwd", &RunJob::preferred_cwd);
    fields.optional("attached", &RunJob::attached);
    fields.optional("argv", &RunJob::argv);
    fields.optional("lease", &RunJob::lease);
    fields.optional("script", &RunJob::script);
    fields.optional("spare_descendants", &RunJob::spare_descendants);
    fields.optional("label", &RunJob::label);
  }
};

// Runs the hook that the set-up awaits, as this job, and replies when it has ended.
struct RunHook {
  static constexpr std::string_view method = "setup.hook";
  using Reply = Empty;
  std::string key;
  RunJob job;
  std::string refusal;  // Instead: why it fails.

  static void describe(Fields<RunHook>& fields) {
    fields.required("key", &RunHook::key);
    fields.required("job", &RunHook::job);
    fields.optional("refusal", &RunHook::refusal);
  }
};

// Reports on a job, after waiting up to `wait_ms` for its end. With an offset the report holds
// one stream from there; without, the head and tail of both.
struct ReadJob {
  static constexpr std::string_view method = "job.read";
  using Reply = JobReport;
  std::string id;
  bool kill = false;  // Kill it first, with all that it started.
  std::int64_t wait_ms = 0;
  std::optional<std::int64_t> offset;
  bool from_stderr = false;
  std::int64_t max_bytes = max_excerpt_bytes;

  static void describe(Fields<ReadJob>& fields) {
    fields.required("id", &ReadJob::id);
    fields.optional("kill", &ReadJob::kill);
    fields.required("wait_ms", &ReadJob::wait_ms);
    fields.optional("offset", &ReadJob::offset);
    fields.optional("from_stderr", &ReadJob::from_stderr);
    fields.required("max_bytes", &ReadJob::max_bytes);
  }
};

// Sends a job's output as "stdout" and "stderr" events, after a "state" event with its `JobState`
// as JSON. It ends when the job has, and what that left in the background has closed the streams.
struct FollowJob {
  static constexpr std::string_view method = "job.follow";
  using Reply = JobReport;
  std::string id;
  bool from_start = false;

  static void describe(Fields<FollowJob>& fields) {
    fields.required("id", &FollowJob::id);
    fields.optional("from_start", &FollowJob::from_start);
  }
};

// To the process that the job began as, and to no other.
struct SignalJob {
  static constexpr std::string_view method = "job.signal";
  using Reply = Empty;
  std::string id;
  std::int64_t signal = 0;

  static void describe(Fields<SignalJob>& fields) {
    fields.required("id", &SignalJob::id);
    fields.required("signal", &SignalJob::signal);
  }
};

struct FeedJob {
  static constexpr std::string_view method = "job.feed";
  using Reply = Empty;
  std::string id;
  Bytes input;
  bool close = false;
  std::optional<TerminalSize> terminal;  // Its new size.

  static void describe(Fields<FeedJob>& fields) {
    fields.required("id", &FeedJob::id);
    fields.required("input", &FeedJob::input);
    fields.optional("close", &FeedJob::close);
    fields.optional("terminal", &FeedJob::terminal);
  }
};

struct ListJobs {
  static constexpr std::string_view method = "job.list";
  using Reply = std::vector<JobState>;
  static void describe(Fields<ListJobs>& /*fields*/) {}
};

// For every job that is running.
struct AddNote {
  static constexpr std::string_view method = "job.note";
  using Reply = Empty;
  std::string text;

  static void describe(Fields<AddNote>& fields) { fields.required("text", &AddNote::text); }
};

// After the reply, the channel is a connection to that port on the sandbox's loopback. Fails with
// `not_found` if nothing listens there within `wait_ms`.
struct ConnectPort {
  static constexpr std::string_view method = "port.connect";
  using Reply = Empty;
  std::int64_t port = 0;
  std::int64_t wait_ms = 0;

  static void describe(Fields<ConnectPort>& fields) {
    fields.required("port", &ConnectPort::port).range(1, 65'535);
    fields.required("wait_ms", &ConnectPort::wait_ms);
  }
};

// Where a host's own counters are slow or out of reach: those of the container's cgroup.
struct ReadCounters {
  static constexpr std::string_view method = "counters";

  struct Reply {
    std::int64_t cpu_ms = 0;
    std::int64_t memory_bytes = 0;
    std::int64_t memory_kills = 0;
    std::int64_t processes = 0;
    std::int64_t refused_processes = 0;

    static void describe(Fields<Reply>& fields) {
      fields.required("cpu_ms", &Reply::cpu_ms).range(0, gib * gib);
      fields.required("memory_bytes", &Reply::memory_bytes).range(0, gib * gib);
      fields.required("memory_kills", &Reply::memory_kills);
      fields.required("processes", &Reply::processes);
      fields.required("refused_processes", &Reply::refused_processes);
    }
  };

  static void describe(Fields<ReadCounters>& /*fields*/) {}
};

// The rest go from the guest to the gateway.

// Whether a name should get an address. The gateway looks up only names that may be dialled.
struct LookUp {
  static constexpr std::string_view method = "net.lookup";
  using Reply = bool;
  std::string name;

  static void describe(Fields<LookUp>& fields) {
    fields.required("name", &LookUp::name).max_bytes(253);
  }
};

// The DNS records that say where a service is, and hold no address.
namespace record_type {
inline constexpr std::int64_t mx = 15;
inline constexpr std::int64_t txt = 16;
inline constexpr std::int64_t srv = 33;
}  // namespace record_type

// Fails with `not_found` if there is no such name.
struct FindRecords {
  static constexpr std::string_view method = "net.records";
  using Reply = std::vector<Bytes>;  // The data of each, with no compressed name.
  std::string name;
  std::int64_t type = 0;

  static bool takes(std::int64_t wanted) {
    return wanted == record_type::mx || wanted == record_type::txt || wanted == record_type::srv;
  }

  static void describe(Fields<FindRecords>& fields) {
    fields.required("name", &FindRecords::name).max_bytes(253);
    fields.required("type", &FindRecords::type);
  }
};

// After the reply, the channel is the TCP connection.
struct Dial {
  static constexpr std::string_view method = "net.dial";
  using Reply = Empty;
  std::string host;  // A name or an address.
  std::int64_t port = 0;

  static void describe(Fields<Dial>& fields) {
    fields.required("host", &Dial::host).max_bytes(253);
    fields.required("port", &Dial::port).range(1, 65'535);
  }
};

}  // namespace paddock::wire
