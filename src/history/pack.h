// SPDX-License-Identifier: GPL-2.0-or-later
/* Lives and nodes as bytes, the same on every machine. A change here needs a new schema version. */
#pragma once

#include "jobs/ledger.h"

struct bytes {
    void *data; /* To be freed. */
    size_t size;
};

struct bytes life_pack(struct job_life *life);
struct bytes node_pack(struct job_node *node);

/* Each adds to the ledger, and returns NULL if the bytes are damaged. */
struct job_life *life_unpack(struct ledger *ledger, struct job_node *node, const void *data,
                             size_t size);
struct job_node *node_unpack(struct ledger *ledger, const void *data, size_t size);
