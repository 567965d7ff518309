// SPDX-License-Identifier: GPL-2.0-or-later
/* The BPF program that shares the machine's counters among cgroups, and its maps. */
#pragma once

#include <errno.h>

#include "bpf/share.h"
#include "os/perf.h"

struct share;

#ifdef HAVE_BPF

/* From then on it runs at each context switch. */
int share_load(struct share **ret);
void share_free(struct share *share);

/* Each column holds one event's counters. A counter gives only what it gains after a flush. */
void share_name_column(struct share *share, unsigned column, unsigned event);
int share_add_counter(struct share *share, unsigned column, int cpu, int fd);
void share_remove_counter(struct share *share, unsigned column, int cpu);

/* Credits the task that is running on the CPU. Returns a bit for each column that is alive. */
uint32_t share_flush(struct share *share, int cpu);

/* Only a cgroup that is followed has its counts kept up. */
int share_follow(struct share *share, uint64_t cgroup);
void share_unfollow(struct share *share, uint64_t cgroup);

int share_add_count(struct share *share, struct share_key key);
void share_remove_count(struct share *share, struct share_key key);

/* The sum over the CPUs, as of about the latest flush. */
int share_read_count(struct share *share, struct share_key key, struct perf_reading *ret);

#else

/* Nothing loads, so nothing reaches the rest. */
#define share_load(ret) ((void) (ret), -ENOPKG)
#define share_free(share) ((void) (share))
#define share_name_column(share, column, event) ((void) (share), (void) (column), (void) (event))
#define share_add_counter(share, column, cpu, fd) ((void) (share), -ENOPKG)
#define share_remove_counter(share, column, cpu) ((void) (share), (void) (cpu))
#define share_flush(share, cpu) ((void) (share), (void) (cpu), 0U)
#define share_follow(share, cgroup) ((void) (share), -ENOPKG)
#define share_unfollow(share, cgroup) ((void) (share))
#define share_add_count(share, key) ((void) (share), (void) (key), -ENOPKG)
#define share_remove_count(share, key) ((void) (share), (void) (key))
#define share_read_count(share, key, ret) ((void) (share), (void) (key), -ENOPKG)

#endif
