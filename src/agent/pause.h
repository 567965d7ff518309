// SPDX-License-Identifier: GPL-2.0-or-later
/* Obeys perfalloc, and remembers which clients have yet to hear of a pause. */
#pragma once

#include "counter/set.h"
#include "perfalloc/gate.h"

struct pause {
    struct gate *gate;
    uint64_t n_changes; /* Pauses and resumptions, so it is odd during a pause. */

    /* For each of pmcd's clients, 1 more than n_changes when it last asked, or 0. */
    uint64_t *told;
    size_t n_told;
    uint64_t anyone_told; /* n_changes when any last asked. */
    bool client_missed_some;
};

/* Stops or starts the counters to suit the lock. */
void pause_update(struct pause *pause, struct counter_set *counters);

uint64_t pause_count(const struct pause *pause);

/* Sets client_missed_some if the counters were paused at any time since this client last asked. */
void pause_tell(struct pause *pause, int client);
void pause_forget(struct pause *pause, int client);

void pause_clear(struct pause *pause);
