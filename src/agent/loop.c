// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/loop.h"

#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"

enum source {
    FROM_PMCD,
    FROM_GATE,
    N_SOURCES,
};

static void sleep_until(struct pollfd *sources, uint64_t deadline)
{
    uint64_t now = clock_now();
    struct timespec span = clock_span(deadline > now ? deadline - now : 0);

    ppoll(sources, N_SOURCES, deadline == NEVER ? NULL : &span, NULL);
}

void loop_run(struct agent *agent, pmdaInterface *dispatch)
{
    struct counter_set *counters = &agent->counters;
    struct gate *gate = agent->pause.gate;

    for (;;) {
        struct pollfd sources[N_SOURCES] = {
            [FROM_PMCD] = {__pmdaInFd(dispatch), POLLIN},
            [FROM_GATE] = {gate->notify_fd, POLLIN},
        };

        sleep_until(sources, MIN(gate_deadline(gate), counters->next_metering));
        if (sources[FROM_GATE].revents != 0)
            gate_notice(gate);
        if (sources[FROM_GATE].revents != 0 || clock_now() >= gate_deadline(gate))
            pause_update(&agent->pause, counters);
        if (clock_now() >= counters->next_metering)
            counter_set_read_meters(counters);
        if (sources[FROM_PMCD].revents != 0 && __pmdaMainPDU(dispatch) < 0)
            return;
    }
}
