// SPDX-License-Identifier: GPL-2.0-or-later
/* What the agent and its BPF program share, in a memory-mapped array indexed by descriptor. */
#pragma once

#include <linux/bpf.h>

#define JOB_NONE 0xffffffffU

struct job {
    __u32 next;  /* The next descriptor to read on the same CPU, or JOB_NONE. */
    __s32 error; /* 0 once `value` has been filled in. */
    struct bpf_perf_event_value value;
};
