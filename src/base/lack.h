// SPDX-License-Identifier: GPL-2.0-or-later
/* Why a fact about a job has no value. A set of lacks has the bit 1 << lack for each. */
#pragma once

#include "base/words.h"

enum job_lack {
    LACK_BPF,
    LACK_KERNEL,
    LACK_MEMCG,
    LACK_PSI,
    LACK_GONE,
    LACK_UNRUN,
    LACK_SHARED,
    LACK_NESTED,
    LACK_ROOM,
    LACK_HIDDEN,
    N_LACKS,
};

extern const struct word lack_kinds[N_LACKS];
