// SPDX-License-Identifier: GPL-2.0-or-later
/* The client's end of the handshake. */
#pragma once

#include "perfalloc/page.h"

/* Closing either descriptor, or any other for the same file, gives the lock up. */
struct reservation {
    int lock_fd;
    int wake_fd;
};

enum answer {
    ANSWER_PAUSED,
    ANSWER_NOBODY, /* There is no agent, or it is one that cannot confirm. */
    ANSWER_LATE,   /* A live agent did not confirm in time. */
};

int reservation_take(const char *lock_path, struct reservation *ret, char **why);

/* Waits for at most `timeout` nanoseconds. */
enum answer reservation_await(const struct reservation *reservation, const char *lock_path,
                              uint64_t timeout);

/* What the agent says now. `page` must be closed afterwards. */
enum page_state reservation_look(int lock_fd, const char *lock_path, struct page *page,
                                 struct page_agent *ret_agent);

/* Opens the lock file without locking it. */
int reservation_open(const char *lock_path, char **why);
