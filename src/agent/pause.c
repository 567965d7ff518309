// SPDX-License-Identifier: GPL-2.0-or-later
/* Obeys perfalloc, and tells clients of the pauses that they missed. */
#include "agent/agent.h"

static void log_pause(struct pause *pause)
{
    AUTO_FREE char *holder = take_pointer(&pause->waiting_holder);
    AUTO_FREE char *text = holder ? xasprintf("paused by %s", holder) : NULL;

    if (text)
        log_limited(&pause->pause_lines, "pauses", text);
}

static void log_refusal(struct pause *pause, const char *refusal)
{
    if (text_equal(refusal, pause->refusal))
        return;
    free(pause->refusal);
    pause->refusal = text_copy(refusal);
    if (refusal)
        log_limited(&pause->refusal_lines, "refused locks", refusal);
}

void pause_update(struct agent *agent)
{
    struct pause *pause = &agent->pause;
    const struct grant *grant = server_request(pause->server);
    bool was_paused = pause->cpus.n_ranges > 0;

    log_refusal(pause, grant->refusal);
    cpuset_clear(&pause->cpus);
    pause->cpus = cpuset_copy(&grant->cpus);
    if (pause->cpus.n_ranges > 0 && !was_paused) {
        /* The holder is described now, since it may have ended by the time of logging. */
        pause->waiting_holder = holder_describe(grant->holder);
        pause->began_at = clock_now();
        pause->n_changes++;
    } else if (pause->cpus.n_ranges == 0 && was_paused) {
        log_pause(pause);
        if (pause->pause_lines.n_left_out == 0)
            pmNotifyErr(LOG_INFO, "counting again");
        pause->time_before += clock_now() - pause->began_at;
        pause->n_changes++;
    }

    pause->is_switching = !follow_pause(agent->follower, &pause->cpus, clock_now() + agent->slice);
    if (!pause->is_switching) {
        server_confirm(pause->server, &pause->cpus);
        log_pause(pause);
    }
}

uint64_t pause_time(const struct pause *pause)
{
    return pause->time_before + (pause->cpus.n_ranges > 0 ? clock_now() - pause->began_at : 0);
}

uint64_t pause_deadline(const struct pause *pause)
{
    return pause->is_switching ? 0 : server_deadline(pause->server);
}

/*
 * `mark` is the client's: 0 at first, and then 1 more than n_changes at its last fetch. A new
 * client is told of the pauses since any client last fetched. n_changes is odd during a pause.
 */
bool pause_was_missed(struct pause *pause, uint64_t *mark)
{
    uint64_t since = *mark > 0 ? *mark - 1 : pause->anyone_told;

    pause->anyone_told = pause->n_changes;
    *mark = pause->n_changes + 1;
    return pause->n_changes % 2 == 1 || pause->n_changes != since;
}
