// SPDX-License-Identifier: GPL-2.0-or-later
/* What stat counts and record samples: a command, running processes, or CPUs. */
#pragma once

#include "host/host.h"
#include "tools/command.h"

enum target_mode {
    MODE_COMMAND,
    MODE_PROCESS,
    MODE_SYSTEM,
};

struct target {
    enum target_mode mode;
    pid_t *pids; /* Of -p or -t. */
    size_t n_pids;
    bool is_by_thread;  /* Each id stands for one thread, and not for its process. */
    struct cpuset cpus; /* Empty without -C. */
};

/* In ascending order. */
struct threads {
    pid_t *items;
    size_t count;
};

/* Exits if a CPU, a process or a thread does not exist. */
void target_check(const struct target *target, const struct host *host);

/* The mode, as a record has it. */
const char *target_mode_name(const struct target *target);

/* Such as "Process 7, 8" or "CPU 0-3". NULL for a command. */
char *target_title(const struct target *target);

json_t *target_pids_json(const struct target *target);

/* The caller frees the items. */
struct threads target_threads(const struct target *target);

/* The CPUs on which the target may run, or whole_machine. */
struct cpuset target_cpus(const struct target *target);

size_t target_count_ended(const struct target *target);

/*
 * Whether the run has ended. The command decides that or, if there is none, a signal or the end of
 * the processes. It may give false before the deadline.
 */
bool target_await_end(const struct target *target, struct command *command, uint64_t deadline);
