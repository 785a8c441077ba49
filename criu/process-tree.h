// A process can only inherit its session, and only join a group that has a member. So a restore
// adds helpers to the tree. They stand in for processes that have ended, and exit before the others
// go on. A helper's children then pass to the nearest adopter, which is a process that is a
// subreaper for the time of the restore. That is the parent that they had, except at times where a
// process became or ceased to be a subreaper after it had descendants.
#pragma once

#include <stdbool.h>

struct pstree_item;

// Whether that process is `top` or descends from it.
bool is_within(int pid, const struct pstree_item* top);

// Moves each process that cannot inherit its session from its parent below a helper in that
// session, and makes the parent an adopter.
int add_session_helpers(void);

// Has each process that left its own group create that group again, with a helper that keeps it.
int add_group_helpers(void);

// Each process calls this once all exist. It becomes an adopter, or moves on to its last group.
int take_place_in_tree(struct pstree_item* item);

// Who gets the children of `item` when it exits.
struct pstree_item* adopter_above(struct pstree_item* item);
