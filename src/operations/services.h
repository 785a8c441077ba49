#pragma once

#include "access/identity.h"
#include "access/links.h"
#include "access/shares.h"
#include "accounts/accounts.h"
#include "accounts/invitations.h"
#include "connections/broker.h"
#include "operations/activity.h"
#include "operations/metrics.h"
#include "sandboxes/meter.h"
#include "secrets/leases.h"
#include "skills/skills.h"
#include "web/fetch.h"
#include "web/search.h"

namespace paddock {

// All that operations work with.
struct Services {
  std::string url;  // Where clients reach the gateway.
  Sandboxes& sandboxes;
  const Keyring& keyring;
  const Signer& signer;
  Shares& shares;
  Artifacts& artifacts;
  Links& links;
  Identity& identity;
  History& history;
  Skills& skills;
  Audit& audit;
  Vault& vault;
  Leases& leases;
  WebSearch& search;
  WebFetch& fetch;
  Accounts& accounts;
  Collection<Environment>& environments;
  Meter& meter;
  Broker& broker;
  Activity& activity;
  Metrics& metrics;
  Invitations& invitations;
};

}  // namespace paddock
