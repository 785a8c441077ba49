#pragma once

#include <memory>
#include <vector>

#include "guest/job.h"

namespace paddock::guest {

// The jobs of this boot: all that still have processes, and the most recent of the others.
class Jobs {
 public:
  void set_environment(StringMap environment) { environment_ = std::move(environment); }

  Task<Result<std::shared_ptr<Job>>> start(wire::RunJob request, Attachment attachment,
                                           Job::Tap tap = {});
  Task<Result<wire::JobReport>> run(wire::RunJob request, wire::Incoming& call);
  Task<Result<wire::JobReport>> read(wire::ReadJob request, wire::Incoming& call);
  Task<Result<wire::JobReport>> follow(wire::FollowJob request, wire::Incoming& call);
  [[nodiscard]] Result<Empty> signal(const wire::SignalJob& request) const;
  Task<Result<Empty>> feed(wire::FeedJob request);
  [[nodiscard]] std::vector<wire::JobState> list() const;

  void kill_leased();

  // Tells every running job of something that happened in the sandbox.
  void add_note(const std::string& note);
  // Tells the next one that a caller starts.
  void add_note_for_next(std::string note) { waiting_note_ = std::move(note); }

 private:
  [[nodiscard]] Result<Program> plan(const wire::RunJob& request) const;
  [[nodiscard]] Result<std::shared_ptr<Job>> find(const std::string& id) const;
  void forget_old();

  StringMap environment_;
  std::string waiting_note_;
  std::vector<std::shared_ptr<Job>> jobs_;  // Oldest first.
};

}  // namespace paddock::guest
