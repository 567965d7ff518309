// SPDX-License-Identifier: GPL-2.0-or-later
/* The options of job, and those that it shares with index and top. */
#pragma once

#include "cli/pcp_options.h"
#include "history/search.h"

struct job_options {
    struct pcp_options pcp;
    char *places;         /* Of archives, with commas between; or NULL. */
    struct strings files; /* Of the history, as --db gave them. */
    const char *rules;
    const char *pattern, *against;
    struct filter filter;
    const char *sort, *by;
    uint64_t limit;
    bool has_limit;
    bool looks_back; /* It asks about more than the jobs that the agent has now. */
    const char *html;
    bool as_csv;
};

void job_options_parse(int argc, char **argv, struct job_options *ret);

/* A date, or a span back from now, as seconds since the epoch. It exits if the text is neither. */
double option_time(const char *option, const char *text);

/* The shipped rules, and then that file's or else the site's. It prints any mistakes in them. */
struct rules rules_of_site(const char *path);

char *usual_history(void);
