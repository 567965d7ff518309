// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/stat_run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/stat_system.h"
#include "cli/stat_task.h"

static _Noreturn void quit_unrun(const char *name, int error)
{
    quit(error == ENOENT ? 127 : 126, "cannot run %s: %s", name, strerror(error));
}

static int check_executable(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return ENOENT;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

struct command command_find(char **argv)
{
    AUTO_FREE char *search = xstrdup(getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin");
    struct command command = {argv};
    int error = ENOENT;

    getrlimit(RLIMIT_NOFILE, &command.fd_limit);
    for (char *rest = search, *directory; (directory = strsep(&rest, ":"));) {
        AUTO_FREE char *path =
            strchr(argv[0], '/')
                ? xstrdup(argv[0])
                : xasprintf("%s/%s", directory[0] != '\0' ? directory : ".", argv[0]);
        int r = check_executable(path);

        if (r == 0) {
            command.path = take_pointer(&path);
            return command;
        }
        error = r == ENOENT ? error : r;
    }
    quit_unrun(argv[0], error);
}

/* It waits for a byte, and answers with an errno if it cannot exec. */
static _Noreturn void become_command(const struct command *command, int line)
{
    int error;
    char go;

    setrlimit(RLIMIT_NOFILE, &command->fd_limit);
    if (command->yields_stdout)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (read(line, &go, 1) == 1) {
        execvp(command->path, command->argv);
        error = errno;
        send(line, &error, sizeof(error), MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

static void warn_of_losses(const struct subjects *subjects)
{
    AUTO_FREE char *lost = NULL;
    const char *denial = NULL;
    bool is_all_denied = true;

    ARRAY_FOREACH (subject, subjects->items, subjects->count) {
        for (size_t i = 0; i < subject->plan->n_events; i++) {
            const struct count *count = &subject->counts[i];

            if (count->reason)
                text_append(&lost, ", ", "%s", subject->plan->events[i]->event.spelling);
            is_all_denied &= count->was_denied || subject->plan->events[i]->was_denied;
            denial = count->reason;
        }
    }
    if (is_all_denied)
        quit(EXIT_FAILURE, "nothing can be counted: %s", denial);
    if (lost)
        say("cannot count %s; the report says why", lost);
}

/* Energy meters wrap within minutes. */
static uint64_t read_meters(struct subjects *subjects)
{
    uint64_t next = NEVER;

    ARRAY_FOREACH (subject, subjects->items, subjects->count) {
        if (clock_now() >= subject->machine.next_metering)
            counter_set_read_meters(&subject->machine);
        next = MIN(next, subject->machine.next_metering);
    }
    return next;
}

struct run run_command(struct command *command, struct subjects *subjects, bool is_system_wide,
                       bool is_first)
{
    struct run run = {0};
    struct child *child = &command->child;
    int line[2], error;

    getloadavg(run.load, ARRAY_SIZE(run.load));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) < 0 || child_fork(child) < 0)
        quit(EXIT_FAILURE, "cannot start %s: %s", command->argv[0], strerror(errno));
    close(line[child->pid == 0 ? 0 : 1]);
    if (child->pid == 0)
        become_command(command, line[1]);

    ARRAY_FOREACH (subject, subjects->items, subjects->count) {
        if (is_system_wide)
            system_open(subject);
        else
            task_open(subject, child->pid);
    }
    if (is_first)
        warn_of_losses(subjects);
    if (is_system_wide)
        ARRAY_FOREACH (subject, subjects->items, subjects->count)
            system_start(subject);

    run.elapsed = clock_now();
    send(line[0], "", 1, MSG_NOSIGNAL);
    while (!child_wait(child, read_meters(subjects)))
        continue;
    run.elapsed = clock_now() - run.elapsed;

    ARRAY_FOREACH (subject, subjects->items, subjects->count) {
        if (is_system_wide)
            system_stop(subject);
        else
            task_read(subject);
    }
    if (recv(line[0], &error, sizeof(error), MSG_DONTWAIT) == sizeof(error))
        quit_unrun(command->argv[0], error);
    close(line[0]);
    run.status = child->status;
    run.was_interrupted = child->signal != 0 || WIFSIGNALED(child->status);
    return run;
}
