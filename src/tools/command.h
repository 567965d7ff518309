// SPDX-License-Identifier: GPL-2.0-or-later
/* The user's command, which stat counts and record samples. */
#pragma once

#include <sys/resource.h>

#include "base/child.h"
#include "host/host.h"
#include "render/json.h"

#define PRIVILEGED_COMMAND                                                                         \
    "the kernel does not let anyone count a command that is set-user-ID, set-group-ID, "           \
    "unreadable or has file capabilities; run it as its owner, or use -a"

struct command_run {
    int status;           /* As from waitpid(). */
    bool was_interrupted; /* A signal came to this program, or killed the command. */
    uint64_t elapsed;
    uint64_t user_time, system_time; /* Of the command, and the descendants that it waited for. */
    double load[3];                  /* The load averages at its start. */
};

/* It lives as long as the program. */
struct command {
    char **argv;        /* It may have no words. */
    char **environment; /* As we were given it. libpcp adds all of pcp.conf to ours. */
    char *path;
    char *executable; /* Its real path and its digest, from before the first run; or NULL. */
    char *sha256;
    bool gains_privilege; /* At its exec, where the kernel then takes its counters away. */
    struct child child;
    struct rlimit fd_limit; /* As we found it: opening counters raises ours. */
    bool yields_stdout;     /* Its output goes to standard error. */
    struct command_run run; /* The latest. */
    struct rusage before;   /* What our children had used at its start. */
    uint64_t began;         /* Its start, by the clock. */
};

/* Call it before any of PCP's functions, and before any counter is opened. */
struct command command_new(char **argv);

/* Finds the executable as a shell would, and exits as a shell would if there is none. */
void command_find(struct command *command);

/*
 * As child_fork() and child_start(), but they exit as a shell would if they fail. A command without
 * words has no child, and only times a run.
 */
void command_fork(struct command *command);
void command_start(struct command *command);

/* Completes the run, after child_wait(). `ended` is by the clock. */
void command_end(struct command *command, uint64_t ended);

/* What every record of an experiment starts with. The mode is command, process or system. */
json_t *command_record_json(const struct command *command, const struct host *host,
                            const char *mode, bool has_reserved);

/* What each of a record's runs starts with. */
json_t *command_run_json(const struct command *command, const struct command_run *run);
