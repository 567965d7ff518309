// SPDX-License-Identifier: GPL-2.0-or-later
/* The snapshots at which a formula's next intervals start, at one scope. No timer is needed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    NO_CLIENT = -1
};

struct snapshot {
    uint64_t taken_at;
    uint64_t interval; /* The length of the interval that ended with it. */
    int client;        /* Whose latest fetch it is. */
    void *counts;      /* One block, which is freed with the snapshot. */
    size_t n_counts;
};

struct snapshots {
    struct snapshot *items; /* From the oldest. */
    size_t count;
};

/* The client's own snapshot, or NULL. */
const struct snapshot *snapshots_find(const struct snapshots *snapshots, int client);

/* The client's own snapshot, or else the latest that is a second old, or the oldest, or NULL. */
const struct snapshot *snapshots_start(const struct snapshots *snapshots, int client, uint64_t now);

/* Takes over the snapshot, in the place of its client's last. */
void snapshots_add(struct snapshots *snapshots, struct snapshot snapshot);

/* The client's snapshot stays for as long as a new client could use it. */
void snapshots_release(struct snapshots *snapshots, int client);
void snapshots_clear(struct snapshots *snapshots);
