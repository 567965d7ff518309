// SPDX-License-Identifier: GPL-2.0-or-later
#include "fake_perf.h"

#include <fcntl.h>

#include "harness.h"

struct fake_perf fake_perf;

int fake_perf_reset(void **state)
{
    (void) state;
    memset(&fake_perf, 0, sizeof(fake_perf));
    return 0;
}

struct fake_counter *fake_counter(uint64_t config, int cpu)
{
    struct fake_counter *last = NULL;

    ARRAY_FOREACH (counter, fake_perf.counters, fake_perf.n_opened)
        if (counter->attr.fields.config == config && counter->cpu == cpu)
            last = counter;
    assert_non_null(last);
    return last;
}

void fake_run(uint64_t config, int cpu, uint64_t count, uint64_t milliseconds, unsigned percent)
{
    struct fake_counter *counter = fake_counter(config, cpu);

    if (!counter->is_enabled)
        return;
    counter->reading.value += count;
    counter->reading.enabled += milliseconds * 1000000;
    counter->reading.running += milliseconds * 10000 * percent;
    counter->is_frozen = percent < 100;
}

static struct fake_counter *by_fd(int fd)
{
    struct fake_counter *last = NULL;

    ARRAY_FOREACH (counter, fake_perf.counters, fake_perf.n_opened)
        if (counter->fd == fd)
            last = counter;
    assert_non_null(last);
    return last;
}

int perf_open(const union perf_attr *attr, struct perf_target target, int leader_fd)
{
    int r = fake_perf.refuse ? fake_perf.refuse(attr, target.cpu) : 0;

    if (r < 0)
        return r;
    assert_true(fake_perf.n_opened < ARRAY_SIZE(fake_perf.counters));
    r = open("/dev/null", O_RDONLY | O_CLOEXEC);
    fake_perf.counters[fake_perf.n_opened++] =
        (struct fake_counter){*attr, target.cpu, r, leader_fd, .is_enabled = leader_fd >= 0};
    return r;
}

int perf_enable(int fd, bool on)
{
    by_fd(fd)->is_enabled = on;
    return 0;
}

int perf_read(int fd, struct perf_reading *ret, size_t n_members)
{
    struct fake_counter *counter = by_fd(fd);

    counter->n_reads++;
    if (counter->is_enabled && !counter->is_frozen) {
        counter->reading.enabled++;
        counter->reading.running++;
    }

    /* A group's members are opened one after another. */
    for (size_t i = 0; i < n_members; i++) {
        assert_int_equal(counter[i].leader_fd, i == 0 ? -1 : fd);
        ret[i] = counter[i].reading;
    }
    return counter->read_error;
}

uint64_t perf_raise_fd_limit(void)
{
    return 32;
}
