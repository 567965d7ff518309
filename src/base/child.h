// SPDX-License-Identifier: GPL-2.0-or-later
/* The one way to run a child process, and the signals that wait while one runs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct child_options {
    const char *const *argv; /* If NULL, the child only calls `prepare`. */
    const char *path;        /* By default, argv[0] is looked for in $PATH. */
    char **environment;      /* By default, ours. */

    /* If set, the child calls it before the exec. It returns 0 or -errno. */
    int (*prepare)(const void *context);
    const void *context;

    /* A helper talks to us and not to the user, and gets no signals from the terminal. */
    bool is_helper;
    bool has_no_input; /* Such a helper reads /dev/null. */
    const char *log;   /* A file for a helper's errors. By default they join its output. */
};

struct child {
    pid_t pid;
    int status;  /* As from waitpid(), once it has ended. */
    int channel; /* A helper's standard input and output. */
    int control; /* The word to start goes out here, and an errno may come back. */
};

/*
 * Makes the process, which waits for child_start(), so that counters can be opened for it. It has
 * the signal settings that this program had at first, and is killed if this program dies.
 */
int child_fork(const struct child_options *options, struct child *ret);

/* Returns after the child's exec. If that or `prepare` fails, the child has ended. */
int child_start(struct child *child);

/* Both of those. */
int child_spawn(const struct child_options *options, struct child *ret);

/* Passes held signals on until the child ends, or until the deadline. True if it has ended. */
bool child_wait(struct child *child, uint64_t deadline);

/* Closes a helper's channel, waits for it, and returns its status. */
int child_finish(struct child *child);

/*
 * Runs a helper to its end, and gives its output and its status. A helper that takes too long, or
 * writes too much, is killed: that gives -ETIMEDOUT or -EFBIG.
 */
int child_capture(struct child_options options, uint64_t deadline, char **ret_output,
                  int *ret_status);

/* Ends this process in the way that a child with this status did. */
_Noreturn void end_like(int status);

/*
 * Whether to go on ignoring a signal that the caller ignores, as nohup does SIGHUP. SIGINT is the
 * exception: a script ignores it in every background job, yet ends `perfalloc &` with `kill -INT`.
 */
bool signal_stays_ignored(int number);

/* From here on, the signals that would end this program wait to be passed on or asked about. */
void signals_hold(void);

/* The latest held signal that has come, or 0. It stays pending, for a child that still runs. */
int signals_caught(void);

/* As signals_caught(), for when no child runs. It waits until the deadline, and takes the signal.
 */
int signals_await(uint64_t deadline);

/* Drops the signals that have come, and lets new ones act. */
void signals_release(void);
