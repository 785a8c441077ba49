#include "process-tree.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "types.h"
// The others need that one first.
#include "image.h"
#include "log.h"
#include "protobuf.h"
#include "pstree.h"
#include "rst_info.h"

bool is_within(int pid, const struct pstree_item* top) {
  const struct pstree_item* item = pstree_item_by_virt(pid);
  while (item != NULL && item != top) item = item->parent;
  return item != NULL;
}

static bool was_subreaper(struct pstree_item* item) {
  struct cr_img* image = open_image(CR_FD_CORE, O_RSTR, vpid(item));
  CoreEntry* core = NULL;
  if (image == NULL) return false;
  const bool is_read = pb_read_one(image, &core, PB_CORE) > 0;
  close_image(image);
  const bool was = is_read && core->tc != NULL && core->tc->child_subreaper;
  if (is_read) core_entry__free_unpacked(core, NULL);
  return was;
}

// Whether the session was begun below `item`, and not before `item` left it for one of its own.
static bool began_below(pid_t session, struct pstree_item* item) {
  if (is_within(session, item)) return true;
  struct pstree_item* other;
  for_each_pstree_item(other) {
    if (other->sid == session && !is_within(vpid(other), item)) return false;
  }
  return was_subreaper(item);
}

static int attach_helper(struct pstree_item* helper, struct pstree_item* parent, pid_t session,
                         pid_t group) {
  if (helper == NULL) return -1;
  helper->sid = session;
  helper->pgid = group;
  helper->ids = parent->ids;
  helper->parent = parent;
  list_add(&helper->sibling, &parent->children);
  return init_pstree_helper(helper);
}

// It takes the place of a leader that is gone, and otherwise is the leader's child.
static struct pstree_item* session_helper(pid_t session, struct pstree_item* adopter) {
  struct pstree_item* leader = pstree_item_by_virt(session);
  if (leader->pid->state == TASK_UNDEF)
    return attach_helper(leader, adopter, session, session) == 0 ? leader : NULL;
  if (leader->pid->state == TASK_HELPER) return leader;
  struct pstree_item* helper;
  list_for_each_entry(helper, &leader->children, sibling) {
    if (helper->pid->state == TASK_HELPER && helper->sid == session) return helper;
  }
  helper = lookup_create_item(get_free_pid());
  return attach_helper(helper, leader, session, session) == 0 ? helper : NULL;
}

// Also works out which session `item` must inherit. For a leader that is the one in which it has
// left children behind, or 0 if any will do.
static int add_session_helpers_below(struct pstree_item* item) {
  struct pstree_item *child, *next;
  list_for_each_entry(child, &item->children, sibling) {
    if (add_session_helpers_below(child) != 0) return -1;
  }
  pid_t* inherited = &rsti(item)->inherited_sid;
  *inherited = item->sid == vpid(item) ? 0 : item->sid;
  list_for_each_entry_safe(child, next, &item->children, sibling) {
    const pid_t session = rsti(child)->inherited_sid;
    if (session == 0 || session == item->sid || session == *inherited) continue;
    if (*inherited == 0 && item != root_item && !began_below(session, item)) {
      *inherited = session;
      continue;
    }
    struct pstree_item* helper = session_helper(session, item);
    if (helper == NULL || is_within(vpid(helper), child)) {
      pr_err("Can't give process %d its session %d\n", vpid(child), session);
      return -1;
    }
    child->parent = helper;
    list_move(&child->sibling, &helper->children);
    rsti(item)->is_adopter = true;
  }
  return 0;
}

int add_session_helpers(void) { return add_session_helpers_below(root_item); }

int add_group_helpers(void) {
  struct pstree_item* item;
  for_each_pstree_item(item) {
    struct pstree_item* leader = pstree_item_by_virt(rsti(item)->last_pgid ?: item->pgid);
    if (leader == NULL || leader->pid->state == TASK_UNDEF || leader->pgid == vpid(leader))
      continue;
    rsti(leader)->last_pgid = leader->pgid;
    rsti(leader)->pgrp_leader = NULL;
    leader->pgid = vpid(leader);
    struct pstree_item* helper = lookup_create_item(get_free_pid());
    if (attach_helper(helper, leader, leader->sid, leader->pgid) != 0) return -1;
    rsti(helper)->pgrp_leader = leader;
  }
  return 0;
}

int take_place_in_tree(struct pstree_item* item) {
  if (rsti(item)->is_adopter && prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    pr_perror("Can't have process %d adopt its children", vpid(item));
    return -1;
  }
  if (rsti(item)->last_pgid == 0) return 0;
  item->pgid = rsti(item)->last_pgid;
  if (setpgid(0, item->pgid) == 0) return 0;
  pr_perror("Can't return process %d to its group %d", vpid(item), item->pgid);
  return -1;
}

struct pstree_item* adopter_above(struct pstree_item* item) {
  do item = item->parent;
  while (item != root_item && !rsti(item)->is_adopter);
  return item;
}
