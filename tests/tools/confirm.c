// SPDX-License-Identifier: GPL-2.0-or-later
/* Usage: confirm N LOCKFILE. Times N pauses, from the request to the confirmation. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "perfalloc/client.h"
#include "timing.h"

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
    AUTO_FREE uint64_t *times = xcalloc(count, sizeof(*times));

    if (count == 0)
        return 2;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *why = NULL;
        struct perfalloc_client client;
        uint64_t start = clock_now();

        if (client_lock(argv[2], &whole_machine, &client, &why) < 0)
            errx(1, "%s", why);
        if (client_wait(&client, 10 * SECOND) != CLIENT_CONFIRMED)
            errx(1, "nothing was confirmed");
        times[i] = clock_now() - start;
        client_unlock(&client);

        /* Each request must find the counters running. */
        do
            usleep(20000);
        while (client_read_status(argv[2], NULL).state == AGENT_PAUSED);
    }
    print_percentiles(times, count);
    putchar('\n');
    return 0;
}
