// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/clients.h"

#include "base/alloc.h"

static struct client *clients;
static size_t n_clients;

struct client *client_numbered(int number)
{
    size_t index = number > 0 ? (size_t) number : 0;

    while (n_clients <= index)
        (void) ARRAY_APPEND(clients, n_clients);
    return &clients[index];
}

void client_forget(int number)
{
    *client_numbered(number) = (struct client){0};
}
