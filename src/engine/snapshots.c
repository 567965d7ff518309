// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/snapshots.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

const struct snapshot *snapshots_find(const struct snapshots *snapshots, int client)
{
    ARRAY_FOREACH (snapshot, snapshots->items, snapshots->count)
        if (snapshot->client == client && client != NO_CLIENT)
            return snapshot;
    return NULL;
}

const struct snapshot *snapshots_start(const struct snapshots *snapshots, int client, uint64_t now)
{
    const struct snapshot *start = snapshots_find(snapshots, client);

    if (start)
        return start;
    ARRAY_FOREACH (snapshot, snapshots->items, snapshots->count)
        if (!start || snapshot->taken_at + SECOND <= now)
            start = snapshot;
    return start;
}

void snapshots_release(struct snapshots *snapshots, int client)
{
    ARRAY_FOREACH (snapshot, snapshots->items, snapshots->count)
        if (snapshot->client == client)
            snapshot->client = NO_CLIENT;
}

/* A snapshot with no client is kept only if a new client would start from it, now or next. */
void snapshots_add(struct snapshots *snapshots, struct snapshot snapshot)
{
    const struct snapshot *start;
    bool is_start_old;
    size_t n_kept = 0;

    snapshots_release(snapshots, snapshot.client);
    *ARRAY_APPEND(snapshots->items, snapshots->count) = snapshot;
    start = snapshots_start(snapshots, NO_CLIENT, snapshot.taken_at);
    is_start_old = start->taken_at + SECOND <= snapshot.taken_at;
    ARRAY_FOREACH (other, snapshots->items, snapshots->count) {
        if (other->client != NO_CLIENT || other == start || (other == start + 1 && is_start_old))
            snapshots->items[n_kept++] = *other;
        else
            free(other->counts);
    }
    if (n_kept > MAX_SNAPSHOTS) {
        free(snapshots->items[0].counts);
        memmove(snapshots->items, snapshots->items + 1, --n_kept * sizeof(*snapshots->items));
    }
    snapshots->count = n_kept;
}

void snapshots_clear(struct snapshots *snapshots)
{
    ARRAY_FOREACH (snapshot, snapshots->items, snapshots->count)
        free(snapshot->counts);
    free(snapshots->items);
    *snapshots = (struct snapshots){0};
}
