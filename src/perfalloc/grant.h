// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Decides how much of what the locks ask for is paused. Root, and a process that may run on every
 * CPU, get all that they ask for. Any other process gets only the CPUs of its cpuset.
 */
#pragma once

#include <stdint.h>

#include "os/process.h"

struct grant {
    struct cpuset cpus; /* What is to be paused. */
    pid_t holder;       /* One process that gets some of it. */
    char *refusal;      /* For the log: one lock that gets less than it asks for, or NULL. */
    bool has_read_table;
};

struct grantor {
    const char *lock_name;
    int last_cpu; /* The highest that the machine can have. */
    struct cpuset_mount mount;

    struct holder *holders; /* The processes that have been looked up lately, by pid. */
    size_t n_holders;
    uint64_t forget_at;
};

/* It borrows the name, which is the lock file's without its directory. */
struct grantor grantor_make(const char *lock_name);

/* Adds what the locks on these files get. It takes at most about 50 ms of CPU time. */
void grant_add(struct grant *grant, struct grantor *grantor, const int *fds, size_t n_fds);
void grant_clear(struct grant *grant);
