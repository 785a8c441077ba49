#pragma once

#include "sandboxes/starting_memory.h"

namespace paddock {

// Makes templates: it sets a hidden sandbox up, starts its Python kernel and its browser where the
// image has pandas and Chromium, and saves it as an image with its memory.
class Templates : public LifecycleHooks {
 public:
  explicit Templates(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<> make_template(SandboxRecord like) override;

 private:
  using Key = std::pair<std::string, std::string>;  // A workspace, and a template's name.

  Task<Result<>> make(SandboxRecord like, WantedTemplate wanted);
  Task<Result<>> prepare_and_save(SandboxPtr sandbox, WantedTemplate wanted);
  Task<> remove_oldest(std::string workspace, WantedTemplate wanted);

  Sandboxes& sandboxes_;
  std::set<Key> making_;
  AsyncCondition made_;
  std::map<Key, Deadline> failed_;  // Until then, it is not tried again.
};

}  // namespace paddock
