// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/gap.h"

const struct word gap_kinds[N_GAPS] = {
    [JOB_LATE] = {"late", "it ran before the agent counted it"},
    [JOB_PAUSED] = {"paused", "it ran on a CPU that perfalloc held"},
    [JOB_SKIPPED] = {"skipped", "it may have run on a CPU in skip_cpus"},
    [JOB_RELOAD] = {"reload", "one of its events was added or reopened while it ran"},
    [JOB_LOST] = {"lost", "one of its events was not counting for a while"},
    [JOB_RESTART] = {"restart",
                     "the agent was restarted; the counts before and after are added up"},
    [JOB_UNLOGGED] = {"unlogged", "no sample has its end, so it may have done more"},
};

char *gaps_format(unsigned gaps)
{
    return words_format(gap_kinds, N_GAPS, gaps);
}

unsigned gaps_parse(const char *words)
{
    return words_parse(gap_kinds, N_GAPS, words, 1U << JOB_LOST);
}
