// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's end of the handshake. */
#pragma once

#include "base/diag.h"
#include "perfalloc/lock.h"
#include "perfalloc/page.h"

struct gate {
    char *path;
    char *page_path;
    int lock_fd;      /* -1 while there is no lock file. */
    int *deleted_fds; /* Earlier lock files that someone still holds. */
    size_t n_deleted;

    struct page page;
    enum page_state state;
    uint64_t pools;

    int notify_fd;          /* Poll this, and then call gate_notice(). */
    uint64_t watch_closely; /* Until this time, a lock may follow the open that we saw. */
    uint64_t last_test;     /* 0 if something has been noticed since. */
};

/* Never fails: what cannot be set up goes into `diags`, and the rest works. */
struct gate *gate_open(const char *lock_path, struct diags *diags);
void gate_free(struct gate *gate);

void gate_notice(struct gate *gate);

/* Tells clients which pools of counters are in use. Until then, all may be. */
void gate_announce(struct gate *gate, uint64_t pools);

/* When to call gate_is_held() next. */
uint64_t gate_deadline(const struct gate *gate);

bool gate_is_held(struct gate *gate, pid_t *ret_holder);

/* Call this once the counters have stopped. */
void gate_confirm(struct gate *gate);

/* Call this before starting them again, which is allowed only if it returns true. */
bool gate_release(struct gate *gate);

/* Empty if there are none. */
char *gate_list_holders(const struct gate *gate);
