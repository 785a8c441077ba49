#pragma once

#include "access/identity.h"
#include "access/links.h"
#include "access/shares.h"
#include "skills/skills.h"

namespace paddock {

// All that operations work with.
struct Services {
  std::string url;  // Where clients reach the gateway.
  Sandboxes& sandboxes;
  const Signer& signer;
  Shares& shares;
  Artifacts& artifacts;
  Links& links;
  Identity& identity;
  History& history;
  Skills& skills;
};

}  // namespace paddock
