// SPDX-License-Identifier: GPL-2.0-or-later
/* The running processes of -p, and their threads. */
#include "tools/stat/stat.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/keyed.h"

/* Two of the ids may be of one process, whose threads must count only once. */
static struct threads list_threads(const struct experiment *experiment, bool must_exist)
{
    struct threads threads = {0};

    ARRAY_FOREACH (pid, experiment->options->pids, experiment->options->n_pids) {
        AUTO(strings_clear) struct strings names = {0};
        int r = sysroot_list(experiment->host->root, &names, "/proc/%d/task", *pid);

        if (r < 0 && must_exist)
            quit(EXIT_FAILURE, "cannot count process %d: %s", *pid,
                 strerror(r == -ENOENT ? ESRCH : -r));
        ARRAY_FOREACH (name, names.items, names.count)
            keyed_add(&threads.items, &threads.count, sizeof(pid_t),
                      (pid_t) strtol(*name, NULL, 10));
    }
    return threads;
}

void threads_find(struct experiment *experiment)
{
    free(experiment->threads.items);
    experiment->threads = list_threads(experiment, true);
}

bool threads_have_grown(const struct experiment *experiment)
{
    struct threads now = list_threads(experiment, false), known = experiment->threads;
    bool has_new = false;

    ARRAY_FOREACH (thread, now.items, now.count)
        if (!keyed_find(known.items, known.count, sizeof(pid_t), *thread))
            has_new = true;
    free(now.items);
    return has_new;
}

/* What follows the key in the thread's status, or NULL. */
static char *read_status(pid_t thread, const char *key)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/status", thread);
    AUTO_FREE char *text = NULL;
    const char *found;

    if (file_read(path, FILE_NO_WAIT, CONFIG_MAX_FILE, &text, NULL) < 0 ||
        !(found = strstr(text, key)))
        return NULL;
    found += strlen(key);
    return xstrndup(found, strcspn(found, "\n"));
}

struct cpuset threads_affinity(const struct experiment *experiment)
{
    struct cpuset all = {0};

    ARRAY_FOREACH (thread, experiment->threads.items, experiment->threads.count) {
        AUTO_FREE char *list = read_status(*thread, "\nCpus_allowed_list:\t");
        AUTO(cpuset_clear) struct cpuset cpus = {0};

        if (list && cpuset_parse(list, &cpus) == 0)
            cpuset_add_all(&all, &cpus);
    }
    return all;
}

/* A process's first thread is a zombie from its own end until all the others have gone too. */
size_t count_ended_processes(const struct experiment *experiment)
{
    size_t count = 0;

    ARRAY_FOREACH (pid, experiment->options->pids, experiment->options->n_pids) {
        AUTO_FREE char *state = read_status(*pid, "\nState:\t");
        AUTO_FREE char *n_threads = read_status(*pid, "\nThreads:\t");

        if (!state || !n_threads || (state[0] == 'Z' && strtol(n_threads, NULL, 10) <= 1))
            count++;
    }
    return count;
}
