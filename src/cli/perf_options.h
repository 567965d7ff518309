// SPDX-License-Identifier: GPL-2.0-or-later
/* What stat and record share in taking perf's options. */
#pragma once

#include "cli/cli.h"
#include "tools/target.h"

/* Options of perf's that we do not have. */
struct refusal {
    const char *options; /* Such as "-G --cgroup". */
    const char *advice;  /* NULL says to use perf itself. */
};

struct perf_syntax {
    const char *tool;               /* stat or record */
    const struct option *options;   /* One whose value is a letter has that short form too. */
    const char *more_letters;       /* Those with no long form. */
    const struct refusal *refusals; /* It ends with zeroes, as `options` does. */
};

/*
 * As next_option(), up to the command. It exits at a refused option, and itself puts -a, -C, -p
 * and -t into the target.
 */
int next_perf_option(int argc, char **argv, const struct perf_syntax *syntax,
                     struct target *target);

/* A whole number of the latest option's. It exits unless that is in range, and asks for `what`. */
uint64_t option_number(const char *text, const char *what, unsigned min, unsigned max);

/* The latest option's value, from milliseconds up to a day to nanoseconds. */
uint64_t option_milliseconds(unsigned min);
