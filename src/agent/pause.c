// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/pause.h"

#include "agent/pcp.h"

void pause_update(struct pause *pause, struct counter_set *counters)
{
    pid_t pid = 0;

    if (gate_is_held(pause->gate, &pid) == counters->is_paused)
        return;

    if (!counters->is_paused) {
        AUTO_FREE char *holder = holder_describe(pid); /* While it is sure to be alive. */

        pause->n_changes++;
        counter_set_pause(counters, true);
        gate_confirm(pause->gate);
        pmNotifyErr(LOG_INFO, "paused by %s", holder);
    } else if (gate_release(pause->gate)) {
        pause->n_changes++;
        counter_set_pause(counters, false);
        pmNotifyErr(LOG_INFO, "counting again");
    }
}

uint64_t pause_count(const struct pause *pause)
{
    return (pause->n_changes + 1) / 2;
}

void pause_tell(struct pause *pause, int client)
{
    uint64_t since = pause->anyone_told;

    if (client >= 0) {
        while (pause->n_told <= (size_t) client)
            *ARRAY_APPEND(pause->told, pause->n_told) = 0;
        if (pause->told[client] > 0)
            since = pause->told[client] - 1;
        pause->told[client] = pause->n_changes + 1;
    }
    pause->anyone_told = pause->n_changes;
    pause->client_missed_some = pause->n_changes % 2 == 1 || pause->n_changes != since;
}

/* pmcd gives the number to its next client. */
void pause_forget(struct pause *pause, int client)
{
    if (client >= 0 && (size_t) client < pause->n_told)
        pause->told[client] = 0;
}

void pause_clear(struct pause *pause)
{
    gate_free(pause->gate);
    free(pause->told);
}
