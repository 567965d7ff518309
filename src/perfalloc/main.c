// SPDX-License-Identifier: GPL-2.0-or-later
/* perfalloc: asks the agent to leave the hardware counters free. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/version.h"
#include "perfalloc/client.h"
#include "perfalloc/lock.h"

struct options {
    const char *lock_path;
    struct cpuset cpus; /* Empty for the whole machine. */
    double timeout;
    bool in_background;
    bool is_strict;
    bool wants_status;
    char **command; /* NULL to hold the lock until a signal comes. */
};

/* What a command takes over from perfalloc. */
struct hold {
    struct perfalloc_client client;
    struct cpuset affinity; /* As perfalloc was started with. */
};

enum {
    MAX_TIMEOUT = 86400,
    OPTION_TIMEOUT = 256,
    OPTION_STRICT,
    OPTION_STATUS,
    OPTION_CPUS,
};

static const char usage[] =
    "Usage: perfalloc [options] [command [argument ...]]\n"
    "Pauses PCP's perfevent agent, so that other programs get the hardware counters.\n"
    "Unless you are root, it pauses only the CPUs of your cpuset.\n"
    "The pause lasts while the command runs or, with none, until a signal.\n"
    "\n"
    "  -D                 stay in the foreground (the default)\n"
    "  -d                 go into the background once the counters have stopped\n"
    "  -f FILE            the lock file ($PCP_PMDAS_DIR/perfevent/perflock)\n"
    "  --cpus LIST        stop only those CPUs' counters, such as 0-3,8; or 'mine'\n"
    "  --timeout SECONDS  how long to wait for the agent to confirm (10)\n"
    "  --strict           fail if there is no agent that can confirm\n"
    "  --status           show who holds the counters, and pause nothing\n"
    "  -h, --help         show this text\n"
    "  -v, --version      show the version\n"
    "\n"
    "Example: perfalloc perf stat -e cycles,instructions ./job\n";

/* Prints perfalloc's whole output, and exits with 1 if it could not be written. */
static _Noreturn void print_and_exit(const char *text)
{
    signal(SIGPIPE, SIG_IGN);
    if (fputs(text, stdout) == EOF || fclose(stdout) == EOF)
        err(EXIT_FAILURE, "cannot write to standard output");
    exit(EXIT_SUCCESS);
}

static struct cpuset parse_cpus(const char *text)
{
    long n_cpus = MIN(sysconf(_SC_NPROCESSORS_CONF), MAX_CPUS);
    AUTO(cpuset_clear) struct cpuset mine = affinity_get();
    AUTO(cpuset_clear) struct cpuset allowed = client_allowed_cpus();
    struct cpuset cpus;
    int highest;

    if (strcmp(text, "mine") == 0)
        return cpuset_copy(&mine);
    if (cpuset_parse(text, &cpus) < 0 || cpus.n_ranges == 0)
        errx(EXIT_FAILURE, "--cpus %s: give a list such as 0-3,8, or the word mine", text);
    highest = cpuset_last(&cpus);
    if (highest >= n_cpus && !cpuset_has(&mine, highest))
        errx(EXIT_FAILURE, "--cpus %s: this machine has no CPU %d", text, highest);
    if (!cpuset_has_all(&allowed, &cpus))
        errx(EXIT_FAILURE,
             "--cpus %s: only root may pause CPUs outside its cpuset, which is CPU %s", text,
             CPU_LIST(&allowed));
    return cpus;
}

static void parse_options(int argc, char **argv, struct options *options)
{
    static const struct option long_options[] = {
        {"timeout", required_argument, NULL, OPTION_TIMEOUT},
        {"cpus", required_argument, NULL, OPTION_CPUS},
        {"strict", no_argument, NULL, OPTION_STRICT},
        {"status", no_argument, NULL, OPTION_STATUS},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };

    /* The + makes getopt stop at the command, and leave the command's options alone. */
    for (int option; (option = getopt_long(argc, argv, "+Ddf:hv", long_options, NULL)) != -1;) {
        switch (option) {
        case 'D':
        case 'd':
            options->in_background = option == 'd';
            break;
        case 'f':
            options->lock_path = optarg;
            break;
        case OPTION_TIMEOUT:
            if (parse_double(optarg, &options->timeout) < 0 || options->timeout <= 0 ||
                options->timeout > (double) MAX_TIMEOUT)
                errx(EXIT_FAILURE, "--timeout %s: give seconds, above 0 and up to %d, such as 2.5",
                     optarg, MAX_TIMEOUT);
            break;
        case OPTION_CPUS:
            cpuset_clear(&options->cpus);
            options->cpus = parse_cpus(optarg);
            break;
        case OPTION_STRICT:
            options->is_strict = true;
            break;
        case OPTION_STATUS:
            options->wants_status = true;
            break;
        case 'h':
            print_and_exit(usage);
        case 'v':
            print_and_exit("perfalloc " PERFEVENT_VERSION "\n");
        default:
            fputs(usage, stderr);
            exit(EXIT_FAILURE);
        }
    }
    options->command = optind < argc ? &argv[optind] : NULL;
    if (options->wants_status && options->command)
        errx(EXIT_FAILURE, "--status takes no command");
}

static char *format_status(const char *lock_path)
{
    AUTO_FREE char *why = NULL;
    AUTO_FREE char *holders = NULL;
    AUTO_CLOSE int fd = client_open_lock_file(lock_path, &why);
    AUTO(cpuset_clear) struct cpuset paused = {0};
    struct agent_status agent = client_read_status(lock_path, &paused);
    AUTO_FREE char *cpus = cpuset_format(&paused);
    char *text;

    if (fd < 0)
        errx(EXIT_FAILURE, "%s", why);
    holders = lock_list_holders(&fd, 1);
    if (agent.state == AGENT_COUNTING && paused.n_ranges > 0 && !cpuset_is_whole_machine(&paused))
        text = xasprintf("agent:    pid %d\ncounters: paused on CPU %s\n", agent.pid, cpus);
    else if (agent.state == AGENT_COUNTING || agent.state == AGENT_PAUSED)
        text = xasprintf("agent:    pid %d\ncounters: %s\n", agent.pid,
                         agent.state == AGENT_PAUSED ? "paused" : "counting");
    else
        text = xasprintf("agent:    %s\ncounters: unknown\n",
                         agent.state == AGENT_ABSENT ? "none that can confirm"
                                                     : "its status page is unreadable");
    text_append(&text, "", "holders:  %s\n", holders[0] != '\0' ? holders : "none");
    return text;
}

static struct perfalloc_client pause_agent(const struct options *options)
{
    const struct cpuset *cpus = options->cpus.n_ranges > 0 ? &options->cpus : &whole_machine;
    AUTO_FREE char *why = NULL;
    struct perfalloc_client client;
    enum client_result result;

    if (client_lock(options->lock_path, cpus, &client, &why) < 0)
        errx(EXIT_FAILURE, "%s", why);
    result = client_wait(&client, (uint64_t) (options->timeout * (double) SECOND));
    if (result == CLIENT_TIMED_OUT)
        errx(EXIT_FAILURE,
             "the agent did not stop its counters within %g s; see its log, or raise --timeout",
             options->timeout);
    if (result == CLIENT_NO_AGENT && options->is_strict)
        errx(EXIT_FAILURE, "nothing was confirmed: no agent that can confirm is running");
    if (result == CLIENT_NO_AGENT)
        warnx("warning: nothing was confirmed: no agent that can confirm is running");
    return client;
}

/*
 * Forks before the lock is taken, because a child does not inherit locks. Only the child returns,
 * with a pipe. The parent exits with 0 when a byte comes down the pipe, or 1 if the child dies.
 */
static int go_into_background(void)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    char byte;

    if (child < 0)
        err(EXIT_FAILURE, "cannot go into the background");
    if (child == 0) {
        close(ends[0]);
        setsid();
        return ends[1];
    }
    close(ends[1]);
    exit(read(ends[0], &byte, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Leaves the caller's directory and closes the caller's output, so that $(perfalloc -d) returns. */
static void detach(void)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    if (null < 0 || chdir("/") < 0)
        err(EXIT_FAILURE, "cannot go into the background");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
}

/* Keeps the lock file off descriptors 0 to 2, where replacing one would release the lock. */
static void fill_standard_fds(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close_fd(&fd);
}

/*
 * If perfalloc is killed, the kernel releases its lock first and kills the command afterwards. So
 * the command holds a lock of its own, which the command's children do not inherit.
 */
static int share_lock(const void *context)
{
    const struct hold *hold = context;
    const struct perfalloc_client *client = &hold->client;
    pid_t holder;
    int r;

    affinity_restore(&hold->affinity);
    close(client->wake_fd);
    if (fcntl(client->lock_fd, F_SETFD, 0) < 0)
        return -errno;
    r = client_lock_again(client);
    if (r < 0)
        return r;

    /* A dying parent loses its lock before its child is killed. */
    return lock_is_held(client->lock_fd, &holder) ? 0 : -ESRCH;
}

static _Noreturn void run_command(char **argv, const struct hold *hold)
{
    struct child_options options = {(const char *const *) argv, .prepare = share_lock, hold};
    struct child child;
    int r;

    signals_hold();
    r = child_spawn(&options, &child);
    if (r < 0)
        errx(EXIT_FAILURE, "cannot run %s: %s", argv[0], strerror(-r));
    child_wait(&child, NEVER);
    end_like(child.status);
}

static void exit_quietly(int number)
{
    (void) number;
    _exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    AUTO_FREE char *default_path = NULL;
    struct options options = {.timeout = 10};
    struct hold hold;
    int ready_fd = -1;

    parse_options(argc, argv, &options);
    if (!options.lock_path) {
        default_path = client_default_lock_path();
        options.lock_path = default_path;
    }
    if (!options.lock_path)
        errx(EXIT_FAILURE, "cannot read PCP_PMDAS_DIR from pcp.conf; check PCP_CONF, or name the "
                           "lock file with -f");
    if (options.wants_status)
        print_and_exit(format_status(options.lock_path));

    fill_standard_fds();
    if (options.in_background)
        ready_fd = go_into_background();
    if (!options.command) {
        signal(SIGINT, exit_quietly);
        if (!signal_stays_ignored(SIGHUP))
            signal(SIGHUP, exit_quietly);
    }

    /* An agent from which /proc is hidden goes by the affinity, so that must show the cpuset. */
    hold.affinity = affinity_get();
    affinity_set(&whole_machine);
    hold.client = pause_agent(&options);

    if (options.in_background && !options.command)
        detach();
    if (options.in_background && write(ready_fd, "", 1) != 1)
        return EXIT_FAILURE;
    close_fd(&ready_fd);
    if (options.command)
        run_command(options.command, &hold);
    for (;;)
        pause();
}
