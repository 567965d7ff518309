// SPDX-License-Identifier: GPL-2.0-or-later
/* What the agent remembers of each of pmcd's clients. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct client {
    bool is_root;
    uint64_t pause_mark; /* For pause_tell(). */
};

/* A new client's is all zeroes. The address holds until the next call. */
struct client *client_numbered(int number);

/* pmcd gives the number to its next client. */
void client_forget(int number);
