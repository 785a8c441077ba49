// With CRIU_HOLDER in its environment, "criu swrk 3" is a holder: it reads the dump in the folder
// at descriptor 4 into its memory, and then forks for each message on descriptor 3 until that
// closes.
//
// A message has the child's environment as strings that end in a null, and these descriptors: the
// child's own 3 and 4, its output, and for a restore its mount namespace and its cgroups. A cgroup
// is a folder of v2 or a `tasks` file of v1. The child brings its memory in line with its own dump.
// It is then another holder, or else goes on as an ordinary "criu swrk 3".
//
// Each of these processes first sends two numbers of 64 bits on its descriptor 3: its id, with a
// pidfd, and then how many bytes it holds for others or shares with its parent. A holder sends a
// file of `held_extent`s with the second.
#pragma once

// Returns only in a process that is to restore.
void serve_as_holder(void);
