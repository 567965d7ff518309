// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether the sampled event was multiplexed. Only perf's own counters know, and perf does not say.
 */
#include "tools/record/record.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Older headers lack them. Every architecture that we build for has the same numbers. */
#ifndef SYS_pidfd_getfd
#undef SYS_pidfd_open
#define SYS_pidfd_open 434
#define SYS_pidfd_getfd 438
#endif

/* A copy of perf's pipes or sockets would keep them from closing. */
struct counter_copies copy_counters(pid_t perf)
{
    AUTO_CLOSE int process = (int) syscall(SYS_pidfd_open, perf, 0);
    AUTO(strings_clear) struct strings names = {0};
    struct counter_copies copies = {0};
    uint64_t id;

    sysroot_list(&(struct sysroot){.prefix = ""}, &names, "/proc/%d/fd", perf);
    ARRAY_FOREACH (name, names.items, names.count) {
        AUTO_CLOSE int fd = (int) syscall(SYS_pidfd_getfd, process, strtol(*name, NULL, 10), 0);

        if (ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0)
            *ARRAY_APPEND(copies.fds, copies.count) = take_fd(&fd);
    }
    return copies;
}

double take_duty(struct counter_copies *copies, const struct sampling *sampling)
{
    FILE *in = fopen(sampling->data, "re");
    AUTO(map_clear) struct map ids = {0};
    size_t n_ids = in ? perf_data_ids(in, &ids) : 0;
    struct perf_reading sum = {0};
    size_t n_read = 0, n_shares;

    ARRAY_FOREACH (fd, copies->fds, copies->count) {
        uint64_t words[8], id = 0;
        AUTO_FREE char *key = NULL;

        ioctl(*fd, PERF_EVENT_IOC_ID, &id);
        key = xasprintf("%" PRIu64, id);
        if (map_get(&ids, key) && read(*fd, words, sizeof(words)) >= (ssize_t) sizeof(sum)) {
            perf_reading_add(&sum, &(struct perf_reading){words[0], words[1], words[2]});
            n_read++;
        }
        close(*fd);
    }
    free(copies->fds);
    if (in)
        fclose(in);

    /* A task has a counter on each CPU. All are enabled while it runs, but only one can count. */
    n_shares = sampling->target.mode == MODE_SYSTEM ? 1 : cpuset_count(&sampling->served);
    if (n_read != n_ids || sum.enabled == 0)
        return NAN;
    return fmin(1, (double) sum.running * (double) n_shares / (double) sum.enabled);
}
