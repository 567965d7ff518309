// SPDX-License-Identifier: GPL-2.0-or-later
/* One run of the command. */
#pragma once

#include <sys/resource.h>

#include "base/child.h"
#include "cli/stat_subject.h"

struct command {
    char **argv;
    char *path;
    struct child child;
    struct rlimit fd_limit; /* As we found it: opening counters raises ours. */
    bool yields_stdout;     /* Its output goes to standard error. */
};

struct run {
    int status; /* As from waitpid(). */
    bool was_interrupted;
    uint64_t elapsed;
    double load[3];
};

/* Finds the executable as a shell would, and exits as a shell would if there is none. */
struct command command_find(char **argv);

/* Leaves the counts in the subjects. On the first run, it warns of what cannot be counted. */
struct run run_command(struct command *command, struct subjects *subjects, bool is_system_wide,
                       bool is_first);
