// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfalloc/command.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "perfalloc/lock.h"

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

/*
 * If we are killed, the kernel drops our lock first and kills the command afterwards. So the
 * command holds a lock of its own, which its children do not inherit.
 */
static _Noreturn void become_command(char **argv, const struct reservation *reservation,
                                     pid_t parent)
{
    close(reservation->wake_fd);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || fcntl(reservation->lock_fd, F_SETFD, 0) < 0 ||
        lock_take(reservation->lock_fd) < 0)
        err(EXIT_FAILURE, "cannot pass the reservation to %s", argv[0]);

    /* The parent's lock may be gone just before this shows, so look for that lock itself. */
    if (getppid() != parent || !lock_is_held(reservation->lock_fd, &parent))
        _exit(EXIT_FAILURE);
    execvp(argv[0], argv);
    err(EXIT_FAILURE, "cannot run %s", argv[0]);
}

static int wait_passing_signals(pid_t child, const sigset_t *awaited)
{
    int status;

    while (waitpid(child, &status, WNOHANG) != child) {
        siginfo_t info;
        int number = sigwaitinfo(awaited, &info);

        /* The terminal sends its interrupt and quit to the command as well. */
        if (number > 0 && number != SIGCHLD &&
            !(info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT)))
            kill(child, number);
    }
    return status;
}

static _Noreturn void end_like(int status)
{
    sigset_t fatal;

    if (WIFEXITED(status))
        exit(WEXITSTATUS(status));

    /* A shell stops a loop for a child that died of a signal, but not for one that exited. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(status));
    exit(128 + WTERMSIG(status));
}

void command_run(char **argv, const struct reservation *reservation)
{
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid();
    sigset_t awaited, before;
    pid_t child;

    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    ARRAY_FOREACH (number, passed_on, ARRAY_SIZE(passed_on))
        sigaddset(&awaited, *number);
    sigprocmask(SIG_BLOCK, &awaited, &before);

    child = fork();
    if (child < 0)
        err(EXIT_FAILURE, "cannot start %s", argv[0]);
    if (child == 0) {
        signal(SIGCHLD, inherited);
        sigprocmask(SIG_SETMASK, &before, NULL);
        become_command(argv, reservation, parent);
    }
    end_like(wait_passing_signals(child, &awaited));
}
