// SPDX-License-Identifier: GPL-2.0-or-later
/* Why a count may lack a part. The BPF programs include this too. */
#pragma once

#include "words.h"

/* A set of gaps has the bit 1 << gap for each. */
enum job_gap {
    JOB_LATE,
    JOB_PAUSED,
    JOB_SKIPPED,
    JOB_RELOAD,
    JOB_LOST,
    N_AGENT_GAPS,

    /* Only a reader of archives can see these. */
    JOB_RESTART = N_AGENT_GAPS,
    JOB_UNLOGGED,
    N_GAPS,
};

extern const struct word gap_kinds[N_GAPS];

/* As in "late paused". It is empty for no gaps. */
char *gaps_format(unsigned gaps);

/* Words that are no gap's count as "lost", so that a later agent's gap is still a gap. */
unsigned gaps_parse(const char *words);
