// SPDX-License-Identifier: GPL-2.0-or-later
/* The running processes of -p, and their threads. */
#include "tools/stat/experiment.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int compare_pids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *) a, *(const pid_t *) b);
}

static int add_threads(pid_t pid, struct threads *threads)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);
    DIR *directory = opendir(path);
    uint64_t number;

    if (!directory)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (parse_u64(entry->d_name, &number) == 0)
            *ARRAY_APPEND(threads->items, threads->count) = (pid_t) number;
    closedir(directory);
    return 0;
}

/* Two of the ids may be of one process, whose threads must count only once. */
static struct threads list_all(const struct stat_options *options, bool must_exist)
{
    struct threads threads = {0};
    size_t n_kept = 0;

    ARRAY_FOREACH (pid, options->pids, options->n_pids) {
        int r = add_threads(*pid, &threads);

        if (r < 0 && must_exist)
            quit(EXIT_FAILURE, "cannot count process %d: %s", *pid,
                 strerror(r == -ENOENT ? ESRCH : -r));
    }
    array_sort(threads.items, threads.count, sizeof(pid_t), compare_pids);
    ARRAY_FOREACH (thread, threads.items, threads.count)
        if (n_kept == 0 || *thread != threads.items[n_kept - 1])
            threads.items[n_kept++] = *thread;
    threads.count = n_kept;
    return threads;
}

struct threads threads_list(const struct stat_options *options)
{
    return list_all(options, true);
}

bool threads_has_new(const struct threads *known, const struct stat_options *options)
{
    AUTO(threads_clear) struct threads now = list_all(options, false);

    ARRAY_FOREACH (thread, now.items, now.count)
        if (!array_search(thread, known->items, known->count, sizeof(pid_t), compare_pids))
            return true;
    return false;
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

struct cpuset threads_affinity(const struct threads *threads)
{
    struct cpuset all = {0};

    ARRAY_FOREACH (thread, threads->items, threads->count) {
        AUTO_FREE char *list = read_status(*thread, "\nCpus_allowed_list:\t");
        AUTO(cpuset_clear) struct cpuset cpus = {0};

        if (list && cpuset_parse(list, &cpus) == 0)
            cpuset_add_all(&all, &cpus);
    }
    return all;
}

void threads_clear(struct threads *threads)
{
    free_pointer(&threads->items);
    threads->count = 0;
}

/* A process's first thread is a zombie from its own end until all the others have gone too. */
size_t count_ended_processes(const struct stat_options *options)
{
    size_t count = 0;

    ARRAY_FOREACH (pid, options->pids, options->n_pids) {
        AUTO_FREE char *state = read_status(*pid, "\nState:\t");
        AUTO_FREE char *n_threads = read_status(*pid, "\nThreads:\t");

        if (!state || !n_threads || (state[0] == 'Z' && strtol(n_threads, NULL, 10) <= 1))
            count++;
    }
    return count;
}
