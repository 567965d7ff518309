// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/lack.h"

const struct word lack_kinds[N_LACKS] = {
    [LACK_BPF] = {"bpf", "the agent cannot use BPF; see perfevent.bpf.reason"},
    [LACK_KERNEL] = {"kernel", "this kernel does not keep it, or has too many CPUs"},
    [LACK_MEMCG] = {"memcg", "its cgroup has no memory controller of version 2"},
    [LACK_PSI] = {"psi", "the kernel does not track waits for memory; boot with psi=1"},
    [LACK_GONE] = {"gone", "its cgroup was removed before its files were read"},
    [LACK_UNRUN] = {"unrun", "it has not run since the agent began to follow it"},
    [LACK_SHARED] = {"shared", "it could use the whole machine, and other jobs ran too"},
    [LACK_NESTED] = {"nested", "it is inside one followed cgroup, and holds another"},
    [LACK_ROOM] = {"room", "the agent had no room for its lists"},
    [LACK_HIDDEN] = {"hidden", "this host hides users from each other; see show_owners="},
};
