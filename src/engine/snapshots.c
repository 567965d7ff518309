// SPDX-License-Identifier: GPL-2.0-or-later
#include "engine/snapshots.h"

#include <stdlib.h>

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

/* False if the client has no snapshot. */
static bool disown(struct snapshots *snapshots, int client)
{
    const struct snapshot *own = snapshots_find(snapshots, client);

    if (own)
        snapshots->items[own - snapshots->items].client = NO_CLIENT;
    return own != NULL;
}

/* A snapshot with no client is kept only if a new client would start from it, now or later. */
static void prune(struct snapshots *snapshots)
{
    const struct snapshot *last = &snapshots->items[snapshots->count - 1];
    const struct snapshot *start = snapshots_start(snapshots, NO_CLIENT, last->taken_at);
    bool is_start_old = start->taken_at + SECOND <= last->taken_at;
    size_t n_kept = 0;

    ARRAY_FOREACH (other, snapshots->items, snapshots->count) {
        if (other->client != NO_CLIENT || other == start || other == last ||
            (other == start + 1 && is_start_old))
            snapshots->items[n_kept++] = *other;
        else
            free(other->counts);
    }
    snapshots->count = n_kept;
}

void snapshots_release(struct snapshots *snapshots, int client)
{
    if (disown(snapshots, client))
        prune(snapshots);
}

void snapshots_add(struct snapshots *snapshots, struct snapshot snapshot)
{
    disown(snapshots, snapshot.client);
    *ARRAY_APPEND(snapshots->items, snapshots->count) = snapshot;
    prune(snapshots);
}

void snapshots_clear(struct snapshots *snapshots)
{
    ARRAY_FOREACH (snapshot, snapshots->items, snapshots->count)
        free(snapshot->counts);
    free(snapshots->items);
    *snapshots = (struct snapshots){0};
}
