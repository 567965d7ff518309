// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/gap.h"

#include "base/text.h"

const struct gap_kind gap_kinds[N_GAPS] = {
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
    char *words = NULL;

    for (enum job_gap gap = 0; gap < N_GAPS; gap++)
        if (gaps >> gap & 1)
            text_append(&words, " ", "%s", gap_kinds[gap].word);
    return words ? words : xstrdup("");
}

unsigned gaps_parse(const char *words)
{
    AUTO(strings_clear) struct strings list = strings_split(words, " ");
    unsigned gaps = 0;

    ARRAY_FOREACH (word, list.items, list.count) {
        enum job_gap gap = 0;

        while (gap < N_GAPS && !text_equal(*word, gap_kinds[gap].word))
            gap++;
        gaps |= 1U << (gap < N_GAPS ? gap : JOB_LOST);
    }
    return gaps;
}
