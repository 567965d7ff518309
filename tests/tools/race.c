// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: race SEED ROUNDS LOCKFILE COMMAND...
 * In each round, 8 clients run the command (perfalloc and its arguments) at nearly the same moment,
 * and some are killed at a random point. Fails unless the agent then says that it counts again.
 * Prints how many ran to the end and how many were killed.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "perfalloc/client.h"

enum {
    N_CLIENTS = 8,
    EXIT_KILLED = 3,
};

static void sleep_up_to(long microseconds)
{
    usleep((useconds_t) (lrand48() % microseconds));
}

static void kill_command_of(pid_t holder)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/children", holder, holder);
    AUTO_FREE char *children = NULL;
    size_t length;

    if (file_read(path, FILE_NO_WAIT, 4096, &children, &length) == 0 && length > 0)
        kill((pid_t) strtol(children, NULL, 10), SIGKILL);
}

static int run_client(char **command)
{
    long fate = lrand48() % 4;
    pid_t holder;
    int status;

    sleep_up_to(30000);
    holder = fork();
    if (holder < 0)
        err(1, "fork");
    if (holder == 0) {
        execv(command[0], command);
        err(1, "%s", command[0]);
    }
    if (fate < 2)
        sleep_up_to(3000);
    if (fate == 0)
        kill(holder, SIGKILL);
    if (fate == 1)
        kill_command_of(holder);
    waitpid(holder, &status, 0);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? EXIT_KILLED : status != 0;
}

static void expect_counting(const char *lock_path)
{
    for (uint64_t deadline = clock_now() + 20 * SECOND; clock_now() < deadline; usleep(200))
        if (client_read_status(lock_path, NULL).state == AGENT_COUNTING)
            return;
    errx(1, "counting did not resume");
}

int main(int argc, char **argv)
{
    long n_finished = 0, n_killed = 0;

    if (argc <= 4)
        errx(2, "too few arguments");
    srand48(strtol(argv[1], NULL, 10));
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        int status;

        for (int i = 0; i < N_CLIENTS; i++) {
            long seed = lrand48();

            if (fork() == 0) {
                srand48(seed);
                _exit(run_client(&argv[4]));
            }
        }
        while (wait(&status) > 0) {
            if (status != 0 && WEXITSTATUS(status) != EXIT_KILLED)
                errx(1, "a client failed");
            n_finished += status == 0;
            n_killed += status != 0;
        }
        expect_counting(argv[3]);
    }
    printf("%ld %ld\n", n_finished, n_killed);
    return 0;
}
