// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
    MAX_OUTPUT = 64 << 20
};

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static struct {
    sigset_t held;
    sigset_t mask_before;
    int caught;
    bool ignored_children; /* The caller had SIGCHLD ignored, which would leave us no status. */
} signals;

bool signal_stays_ignored(int number)
{
    struct sigaction action;

    return number != SIGINT && sigaction(number, NULL, &action) == 0 &&
           action.sa_handler == SIG_IGN;
}

void signals_hold(void)
{
    ARRAY_FOREACH (number, ending_signals, ARRAY_SIZE(ending_signals))
        if (!signal_stays_ignored(*number))
            sigaddset(&signals.held, *number);
    sigprocmask(SIG_BLOCK, &signals.held, &signals.mask_before);
}

int signals_caught(void)
{
    sigset_t pending;

    sigpending(&pending);
    ARRAY_FOREACH (number, ending_signals, ARRAY_SIZE(ending_signals))
        if (sigismember(&signals.held, *number) && sigismember(&pending, *number))
            signals.caught = *number;
    return signals.caught;
}

static struct timespec time_until(uint64_t deadline)
{
    uint64_t now = clock_now();

    return clock_span(deadline > now ? deadline - now : 0);
}

/* Its number is 0 if none came in time. */
static siginfo_t take_signal(const sigset_t *awaited, uint64_t deadline)
{
    struct timespec timeout = time_until(deadline);
    siginfo_t info = {0};

    if (sigtimedwait(awaited, &info, deadline == NEVER ? NULL : &timeout) < 0)
        info.si_signo = 0;
    else if (info.si_signo != SIGCHLD)
        signals.caught = info.si_signo;
    return info;
}

int signals_await(uint64_t deadline)
{
    while (signals.caught == 0 && take_signal(&signals.held, deadline).si_signo == 0)
        if (clock_now() >= deadline)
            break;
    return signals.caught;
}

void signals_release(void)
{
    while (take_signal(&signals.held, 0).si_signo != 0)
        continue;
    sigprocmask(SIG_SETMASK, &signals.mask_before, NULL);
    sigemptyset(&signals.held);
    signals.caught = 0;
}

static int become_helper(const struct child_options *options, int channel)
{
    const char *log = options->log;
    int input = options->has_no_input ? open("/dev/null", O_RDONLY | O_CLOEXEC) : channel;
    int errors = log ? open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : channel;

    if (input < 0 || errors < 0 || setpgid(0, 0) < 0 || dup2(errors, STDERR_FILENO) < 0 ||
        dup2(input, STDIN_FILENO) < 0 || dup2(channel, STDOUT_FILENO) < 0)
        return -errno;
    return 0;
}

static int execute(const struct child_options *options, int channel)
{
    int r = options->is_helper ? become_helper(options, channel) : 0;

    if (r == 0 && options->prepare)
        r = options->prepare(options->context);
    if (r < 0 || !options->argv)
        return r;
    execvpe(options->path ? options->path : options->argv[0], (char *const *) options->argv,
            options->environment ? options->environment : environ);
    return -errno;
}

static _Noreturn void become_child(const struct child_options *options, pid_t parent, int control,
                                   int channel)
{
    char go;
    int r;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (signals.ignored_children)
        signal(SIGCHLD, SIG_IGN);
    if (!sigisemptyset(&signals.held))
        sigprocmask(SIG_SETMASK, &signals.mask_before, NULL);
    if (read(control, &go, 1) != 1 || getppid() != parent)
        _exit(EXIT_FAILURE);
    r = execute(options, channel);
    send(control, &r, sizeof(r), MSG_NOSIGNAL);
    _exit(r < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

static int open_pair(int *ret_ours, int *ret_theirs)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    *ret_ours = ends[0];
    *ret_theirs = ends[1];
    return 0;
}

int child_fork(const struct child_options *options, struct child *ret)
{
    AUTO_CLOSE int control = -1, their_control = -1, channel = -1, their_channel = -1;
    pid_t parent = getpid(), pid;
    int r = open_pair(&control, &their_control);

    if (r == 0 && options->is_helper)
        r = open_pair(&channel, &their_channel);
    if (r < 0)
        return r;
    if (signal(SIGCHLD, SIG_DFL) == SIG_IGN)
        signals.ignored_children = true;
    pid = fork();
    if (pid < 0)
        return -errno;
    if (pid == 0) {
        close_fd(&control);
        become_child(options, parent, their_control, their_channel);
    }
    *ret = (struct child){pid, .channel = take_fd(&channel), .control = take_fd(&control)};
    return 0;
}

int child_start(struct child *child)
{
    int r = 0;

    /* An exec closes the child's end, and so does its death. Nothing comes back from either. */
    send(child->control, "", 1, MSG_NOSIGNAL);
    recv(child->control, &r, sizeof(r), MSG_WAITALL);
    close_fd(&child->control);
    if (r < 0)
        child_finish(child);
    return r;
}

int child_spawn(const struct child_options *options, struct child *ret)
{
    int r = child_fork(options, ret);

    return r < 0 ? r : child_start(ret);
}

/* The terminal sends its interrupt and its quit to the child as well. */
static void pass_on(const struct child *child, siginfo_t info)
{
    bool is_from_terminal =
        info.si_code == SI_KERNEL && (info.si_signo == SIGINT || info.si_signo == SIGQUIT);

    if (info.si_signo != 0 && info.si_signo != SIGCHLD && !is_from_terminal)
        kill(child->pid, info.si_signo);
}

bool child_wait(struct child *child, uint64_t deadline)
{
    sigset_t awaited = signals.held, before;
    pid_t ended;

    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    while ((ended = waitpid(child->pid, &child->status, WNOHANG)) == 0 && clock_now() < deadline)
        pass_on(child, take_signal(&awaited, deadline));
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ended != 0;
}

int child_finish(struct child *child)
{
    close_fd(&child->channel);
    waitpid(child->pid, &child->status, 0);
    return child->status;
}

static int copy_output(int channel, uint64_t deadline, FILE *out)
{
    for (ssize_t total = 0, length; total <= MAX_OUTPUT; total += length) {
        struct timespec timeout = time_until(deadline);
        char bytes[BUFSIZ];
        int r =
            ppoll(&(struct pollfd){channel, POLLIN}, 1, deadline == NEVER ? NULL : &timeout, NULL);

        if (r == 0 || clock_now() >= deadline)
            return -ETIMEDOUT;
        length = r < 0 ? r : read(channel, bytes, sizeof(bytes));
        if (length <= 0)
            return length < 0 ? -errno : 0;
        fwrite(bytes, 1, (size_t) length, out);
    }
    return -EFBIG;
}

int child_capture(struct child_options options, uint64_t deadline, char **ret_output,
                  int *ret_status)
{
    AUTO_FREE char *output = NULL;
    struct child child = {0};
    size_t length;
    FILE *out;
    int r;

    /* Shutting our side would end its input too, but Slurm writes no errors to such a socket. */
    options.is_helper = options.has_no_input = true;
    r = child_spawn(&options, &child);
    if (r < 0)
        return r;
    out = xopen_memstream(&output, &length);
    r = copy_output(child.channel, deadline, out);
    xclose_memstream(out);
    if (r == 0 && !child_wait(&child, deadline))
        r = -ETIMEDOUT;
    if (r < 0) {
        kill(-child.pid, SIGKILL);
        child_finish(&child);
        return r;
    }
    close_fd(&child.channel);
    *ret_output = take_pointer(&output);
    *ret_status = child.status;
    return 0;
}

void end_like(int status)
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
