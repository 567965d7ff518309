// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's end of the perfalloc handshake: it watches the lock and writes the status page. */
#pragma once

#include "base/diag.h"
#include "perfalloc/grant.h"
#include "perfalloc/lock.h"
#include "perfalloc/status_page.h"

struct perfalloc_server {
    char *path;    /* The lock file's path. */
    int *lock_fds; /* The lock file, or a negative number; then deleted ones that may be held. */
    size_t n_lock_fds;

    struct grantor grantor;
    struct grant grant; /* As of the last test. */

    int page_fd;             /* Negative while there is no status page. */
    struct cpuset confirmed; /* What the page says is paused. */
    uint64_t pmu_mask;

    int notify_fd;            /* Inotify, for the lock file and its directory. */
    uint64_t fast_poll_until; /* Until this time, a lock may follow an open of the lock file. */
    uint64_t last_test;       /* When the lock was last tested, or 0 if a test is due now. */

    uint64_t
        rest_until; /* All work moves this on, which limits the share of a CPU that it takes. */
    bool is_resting;
};

/* Creates the lock file and the status page. Never fails: problems become warnings in `diags`. */
struct perfalloc_server *server_open(const char *lock_path, struct diags *diags);

/* Call server_notice() when this is readable. It is -1 while there is nothing to poll. */
int server_fd(const struct perfalloc_server *server);
void server_notice(struct perfalloc_server *server);

/* Tells clients which PMUs the agent counts on. Before the first call, the page names them all. */
void server_announce(struct perfalloc_server *server, uint64_t pmu_mask);

/* The time at which to call server_request() next. */
uint64_t server_deadline(const struct perfalloc_server *server);

/* What is to be stopped now, until the next call. The page confirms nothing else as paused. */
const struct grant *server_request(struct perfalloc_server *server);

/* Tells clients that these counters have stopped. */
void server_confirm(struct perfalloc_server *server, const struct cpuset *paused);

/* The lock's holders, as text for perfevent.perfalloc.holders. Empty if there are none. */
char *server_list_holders(const struct perfalloc_server *server);
