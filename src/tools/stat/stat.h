// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts a command, a process or the system. */
#pragma once

#include <sys/types.h>

#include "plan/plan.h"

enum stat_mode {
    MODE_COMMAND,
    MODE_PROCESS,
    MODE_SYSTEM,
};

struct stat_options {
    struct strings events;   /* Each -e. */
    struct strings formulas; /* Each -M. */
    enum stat_mode mode;
    pid_t *pids;
    size_t n_pids;
    enum scope breakdown; /* SCOPE_HOST, but for -A and --per-socket. */
    uint64_t n_runs;      /* 0 if -r was not given. */
    uint64_t interval;    /* 0 without -I. */
    const char *output;
    const char *separator; /* For -x. */
    const char *against;
    bool as_json;
    bool shares_counters; /* --no-reserve */
};

/* Counts, reports, and returns the command's status as from waitpid(). `argv` may have no words. */
int stat_command(struct stat_options *options, char **argv);
