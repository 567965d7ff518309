// SPDX-License-Identifier: GPL-2.0-or-later
#include "history/workers.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpuset.h"
#include "render/message.h"

enum {
    BAR_WIDTH = 30
};

static struct {
    atomic_size_t next_task, n_steps_done;
} * shared;

/* The cursor goes back to the start of the line, so that a warning can take the bar's place. */
void progress_show(const char *title, size_t done, size_t total)
{
    static const char full[BAR_WIDTH + 1] = "##############################";

    if (!isatty(STDERR_FILENO))
        return;
    if (done >= total)
        fputs("\033[K", stderr);
    else
        fprintf(stderr, "[%-*.*s] %zu of %zu %s\033[K\r", BAR_WIDTH,
                (int) (BAR_WIDTH * done / total), full, done, total, title);
}

void workers_count_step(void)
{
    shared->n_steps_done++;
}

static void start_worker(const struct tasks *tasks)
{
    pid_t parent = getpid(), pid = fork();

    if (pid < 0)
        quit(EXIT_FAILURE, "cannot start a process: %m");
    if (pid > 0)
        return;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    for (size_t index; (index = shared->next_task++) < tasks->count;)
        tasks->run(tasks->context, index);
    tasks->finish(tasks->context);
    _exit(EXIT_SUCCESS);
}

bool workers_run(const struct tasks *tasks)
{
    AUTO(cpuset_clear) struct cpuset cpus = affinity_get();
    size_t n_workers = MIN(MAX(cpuset_count(&cpus), 1), tasks->count);
    struct timespec tick = clock_span(100 * MILLISECOND);
    bool is_well = true;
    sigset_t ends;

    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        out_of_memory();
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&ends);
    sigaddset(&ends, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ends, NULL);
    for (size_t i = 0; i < n_workers; i++)
        start_worker(tasks);
    for (int status, pid; (pid = waitpid(-1, &status, WNOHANG)) >= 0;) {
        if (pid == 0) {
            progress_show(tasks->title, shared->n_steps_done, tasks->n_steps);
            sigtimedwait(&ends, NULL, &tick);
        } else if (WIFSIGNALED(status)) {
            say("a process that was reading %s died (%s); the next run tries them again",
                tasks->title, strsignal(WTERMSIG(status)));
            if (shared->next_task < tasks->count)
                start_worker(tasks);
        } else if (status != 0) {
            shared->next_task = tasks->count;
        }
        is_well &= pid == 0 || status == 0;
    }
    progress_show(tasks->title, 0, 0);
    sigprocmask(SIG_UNBLOCK, &ends, NULL);
    munmap(shared, sizeof(*shared));
    return is_well;
}
