// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/stat_system.h"

#include "base/clock.h"
#include "cli/trial.h"
#include "counter/status.h"
#include "plan/place.h"

static void drop_repeated_meters(struct plan_event *event)
{
    size_t n_kept = 0;

    cpuset_clear(&event->cpus);
    ARRAY_FOREACH (meter, event->meters, event->n_meters) {
        if (place_first_alike(event, meter) != meter)
            continue;
        cpuset_add(&event->cpus, meter->cpu);
        event->meters[n_kept++] = *meter;
    }
    event->n_meters = n_kept;
}

void system_drop_repeats(struct plan *plan)
{
    ARRAY_FOREACH (item, plan->events, plan->n_events) {
        const struct pmu *pmu = (*item)->event.pmu;

        if ((*item)->n_meters > 0)
            drop_repeated_meters(*item);
        if (!pmu || !place_has_repeats(plan, *item))
            continue;
        for (struct plan_event *member = (*item)->leader; member; member = member->next) {
            cpuset_clear(&member->cpus);
            cpuset_add_all(&member->cpus, &pmu->cpus);
        }
    }
}

/* A total that lacks a CPU would pass for the whole, so any trouble costs the value. */
static void note_trouble(struct subject *subject)
{
    for (size_t i = 0; i < subject->plan->n_events; i++) {
        const struct counted_event *event = subject->machine.events[i];
        struct count *count = &subject->counts[i];

        if (!count->reason)
            count->reason = event->plan->reason ? xstrdup(event->plan->reason)
                                                : event_trouble(subject->plan, event);
        ARRAY_FOREACH (counter, event->counters, event->n_counters)
            count->was_denied |= is_denial(counter->error);
    }
}

void system_open(struct subject *subject)
{
    AUTO(diags_clear) struct diags diags = {0};

    subject->machine.is_paused = true;
    counter_set_begin(&subject->machine, subject->plan);
    counter_set_advance(&subject->machine, NEVER, &diags);
    note_trouble(subject);
}

void system_start(struct subject *subject)
{
    struct counter_set *set = &subject->machine;

    /* A meter cannot be switched off, and has run since it was opened. */
    counter_set_read_meters(set);
    ARRAY_FOREACH (event, set->events, set->n_events)
        ARRAY_FOREACH (counter, (*event)->counters, (*event)->n_counters)
            counter->tally = (struct tally){.last = counter->tally.last};
    counter_set_pause(set, false);
    counter_set_switch(set, NEVER);
}

static void add_up(struct counted_event *event, struct count *count)
{
    ARRAY_FOREACH (counter, event->counters, event->n_counters) {
        struct tally *tally = &counter->tally;

        tally_finish(tally);
        if (tally->running == 0 && !count->reason)
            count->reason = xstrdup(NEVER_RAN);
        count->value += tally_count(tally);
        count->raw.value += counter->metering ? tally_count(tally) : tally->last.value;
        count->raw.enabled += tally->enabled;
        count->raw.running += tally->running;
    }
}

void system_stop(struct subject *subject)
{
    struct counter_set *set = &subject->machine;

    counter_set_pause(set, true);
    counter_set_switch(set, NEVER);
    counter_set_read_meters(set);
    note_trouble(subject);
    for (size_t i = 0; i < set->n_events; i++)
        add_up(set->events[i], &subject->counts[i]);
}
