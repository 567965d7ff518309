// SPDX-License-Identifier: GPL-2.0-or-later
/* What each user but root may have of the agent: readings, its time and its memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a user can run out of. A set of them has the bit 1 << N for each. */
enum allowance {
    ALLOWANCE_COUNTS,
    ALLOWANCE_ENERGY,
    ALLOWANCE_TIME,
    N_ALLOWANCES,
};

/* Whose allowances a client draws on. All zeroes is for the clients with no known user. */
struct user {
    unsigned uid;
    int logger_pid; /* Each of the host's pmloggers is a user of its own. */
};

struct limits {
    struct account *accounts;
    size_t n_accounts;
    struct account *timed; /* It pays for the time that the present request takes; or NULL. */
    uint64_t began_at;
    uint64_t cpu_time_before;
    uint64_t n_refused;
    uint64_t next_log;
};

struct client;
struct series;

/* Takes the client's uid and pid from the attributes that pmcd sends. */
void limits_identify(struct client *client, int attribute, const char *value);

/* The allowances that a reading of the series draws on. */
unsigned limits_cost_of(const struct series *series);

/* Comes first in a request that can take long. False if it is refused. */
bool limits_begin_request(struct client *client);
void limits_end_request(void);

/* The allowances that the client's user has used up for now. */
unsigned limits_exhausted(const struct client *client);
void limits_charge_reading(const struct client *client, unsigned allowances);

/* Counts a request that was refused for want of these allowances, and may log it. */
void limits_note_refusal(const struct client *client, unsigned allowances);

/* After what is kept for the client has grown. Past the limit, other clients are forgotten. */
void limits_trim_memory(struct client *client);
