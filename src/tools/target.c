// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/target.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/keyed.h"
#include "render/message.h"

/* Linux 4.18 cannot announce the end of a process that is not our child. */
#define PROCESS_POLL (10 * MILLISECOND)

enum {
    MAX_STATUS = 1 << 20
};

void target_check(const struct target *target, const struct host *host)
{
    AUTO(cpuset_clear) struct cpuset absent = cpuset_without(&target->cpus, &host->topology.online);

    if (absent.n_ranges > 0)
        quit(EXIT_USAGE, "-C: there is no CPU %s online; choose from %s", CPU_LIST(&absent),
             CPU_LIST(&host->topology.online));
    ARRAY_FOREACH (pid, target->pids, target->n_pids)
        if (kill(*pid, 0) < 0 && errno == ESRCH)
            quit(EXIT_FAILURE, "cannot count %s %d: %s",
                 target->is_by_thread ? "thread" : "process", *pid, strerror(ESRCH));
}

const char *target_mode_name(const struct target *target)
{
    static const char *const names[] = {
        [MODE_COMMAND] = "command", [MODE_PROCESS] = "process", [MODE_SYSTEM] = "system"};

    return names[target->mode];
}

char *target_title(const struct target *target)
{
    char *title = NULL;

    if (target->cpus.n_ranges > 0)
        return xasprintf("CPU %s", CPU_LIST(&target->cpus));
    if (target->mode == MODE_SYSTEM)
        return xstrdup("The whole system");
    if (target->mode == MODE_PROCESS)
        title = xstrdup(target->is_by_thread ? "Thread" : "Process");
    ARRAY_FOREACH (pid, target->pids, target->n_pids)
        text_append(&title, pid == target->pids ? " " : ", ", "%d", *pid);
    return title;
}

json_t *target_pids_json(const struct target *target)
{
    json_t *pids = json_array();

    ARRAY_FOREACH (pid, target->pids, target->n_pids)
        json_array_append_new(pids, json_integer(*pid));
    return pids;
}

/* Two of the ids may be of one process, whose threads must count only once. */
struct threads target_threads(const struct target *target)
{
    struct threads threads = {0};

    ARRAY_FOREACH (pid, target->pids, target->n_pids) {
        AUTO(strings_clear) struct strings names = {0};

        keyed_add(&threads.items, &threads.count, sizeof(pid_t), *pid);
        if (!target->is_by_thread)
            sysroot_list(&(struct sysroot){.prefix = ""}, &names, "/proc/%d/task", *pid);
        ARRAY_FOREACH (name, names.items, names.count)
            keyed_add(&threads.items, &threads.count, sizeof(pid_t),
                      (pid_t) strtol(*name, NULL, 10));
    }
    return threads;
}

/* What follows the key in the thread's status, or NULL. */
static char *read_status(pid_t thread, const char *key)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/status", thread);
    AUTO_FREE char *text = NULL;
    const char *found;

    if (file_read(path, FILE_NO_WAIT, MAX_STATUS, &text, NULL) < 0 || !(found = strstr(text, key)))
        return NULL;
    found += strlen(key);
    return xstrndup(found, strcspn(found, "\n"));
}

/* A command inherits our CPUs. */
struct cpuset target_cpus(const struct target *target)
{
    struct cpuset all = {0};
    struct threads threads;

    if (target->mode == MODE_COMMAND)
        return affinity_get();
    if (target->mode == MODE_SYSTEM)
        return cpuset_copy(target->cpus.n_ranges > 0 ? &target->cpus : &whole_machine);
    threads = target_threads(target);
    ARRAY_FOREACH (thread, threads.items, threads.count) {
        AUTO(cpuset_clear) struct cpuset cpus = affinity_of(*thread);

        cpuset_add_all(&all, &cpus);
    }
    free(threads.items);
    return all;
}

/* A process's first thread is a zombie from its own end until all the others have gone too. */
size_t target_count_ended(const struct target *target)
{
    size_t count = 0;

    ARRAY_FOREACH (pid, target->pids, target->n_pids) {
        AUTO_FREE char *state = read_status(*pid, "\nState:\t");
        AUTO_FREE char *n_threads = read_status(*pid, "\nThreads:\t");

        if (!state || !n_threads ||
            (state[0] == 'Z' && (target->is_by_thread || strtol(n_threads, NULL, 10) <= 1)))
            count++;
    }
    return count;
}

bool target_await_end(const struct target *target, struct command *command, uint64_t deadline)
{
    if (command->argv[0])
        return child_wait(&command->child, deadline);
    if (target->mode != MODE_PROCESS)
        return signals_await(deadline);
    return signals_await(MIN(deadline, clock_now() + PROCESS_POLL)) ||
           target_count_ended(target) == target->n_pids;
}
