// SPDX-License-Identifier: GPL-2.0-or-later
/* Usage: confirm N LOCKFILE. Times N reservations, from the request to the confirmation. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "perfalloc/reservation.h"
#include "timing.h"

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
    AUTO_FREE uint64_t *times = xcalloc(count, sizeof(*times));

    if (count == 0)
        return 2;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *why = NULL;
        AUTO(page_close) struct page page = PAGE_CLOSED;
        struct reservation reservation;
        uint64_t start = clock_now();
        struct page_agent agent;

        if (reservation_take(argv[2], &reservation, &why) < 0)
            errx(1, "%s", why);
        if (reservation_await(&reservation, argv[2], 10 * SECOND) != ANSWER_PAUSED)
            errx(1, "nothing was confirmed");
        times[i] = clock_now() - start;
        close(reservation.lock_fd);
        close(reservation.wake_fd);

        /* Each request must find the counters running. */
        do {
            page_close(&page);
            usleep(20000);
        } while (reservation_look(-1, argv[2], &page, &agent) == PAGE_PAUSED);
    }
    print_percentiles(times, count);
    putchar('\n');
    return 0;
}
