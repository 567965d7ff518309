// SPDX-License-Identifier: GPL-2.0-or-later
/* pmdaperfevent: options, the order of starting up, and the one loop. */
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "agent/agent.h"
#include "agent/domain.h"
#include "base/version.h"
#include "os/caller.h"

enum {
    PIPE_SIZE = 1 << 20, /* The most that the kernel allows by default. */
    KEPT_MEMORY = 8 << 20,
    EXIT_USAGE = 1, /* As for PCP's other agents. */
    OPTION_SYSROOT = 256,
    OPTION_NO_BPF,
    OPTION_HELP,
    OPTION_VERSION,
};

enum source {
    FROM_PMCD,
    FROM_PERFALLOC,
    FROM_KERNEL,
    FROM_CGROUPS,
    FROM_SIGHUP,
    N_SOURCES,
};

static const char usage[] =
    "Usage: pmdaperfevent [options]\n"
    "Serves Linux performance counters to PCP. pmcd(1) starts it; see pmdaperfevent(1).\n"
    "\n"
    "  -c FILE        read FILE, not $PCP_PMDAS_DIR/perfevent/perfevent.conf\n"
    "  -C             keep the dashed metric names of PCP before 3.10.8\n"
    "  -d DOMAIN      use this metrics domain (127)\n"
    "  -D FLAGS       set PCP's debug flags; appl0 logs each event's encoding\n"
    "  -l FILE        log to FILE (perfevent.log)\n"
    "  -U USER        run as USER, keeping only CAP_PERFMON and CAP_BPF (root)\n"
    "  --sysroot DIR  read the machine's description from DIR/sys and DIR/proc\n"
    "  --no-bpf       read each counter with read(), at one interrupt apiece\n"
    "  --help         show this text\n"
    "  --version      show the version\n"
    "\n"
    "At most one of these says how pmcd connects:\n"
    "  -p             standard input and output (the default)\n"
    "  -i PORT        TCP on 127.0.0.1\n"
    "  -6 PORT        TCP on ::1\n"
    "  -u SOCKET      a Unix socket\n";

/* Returns the user to run as, or NULL. */
static const char *parse_options(int argc, char **argv, pmdaInterface *dispatch)
{
    static pmLongOptions long_options[] = {
        {"sysroot", 1, OPTION_SYSROOT, NULL, NULL},
        {"no-bpf", 0, OPTION_NO_BPF, NULL, NULL},
        {"help", 0, OPTION_HELP, NULL, NULL},
        {"version", 0, OPTION_VERSION, NULL, NULL},
        PMDA_OPTIONS_END,
    };
    pmdaOptions options = {.short_options = "c:CD:d:i:l:pu:U:6:", .long_options = long_options};

    for (int option; (option = pmdaGetOptions(argc, argv, &options, dispatch)) != EOF;) {
        switch (option) {
        case 'c':
            the_agent.config_path = options.optarg;
            break;
        case 'C':
            the_agent.naming = NAMES_OLD;
            break;
        case OPTION_SYSROOT:
            the_agent.root.prefix = options.optarg;
            break;
        case OPTION_NO_BPF:
            the_agent.may_use_bpf = false;
            break;
        case OPTION_HELP:
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        case OPTION_VERSION:
            puts("pmdaperfevent " PERFEVENT_VERSION);
            exit(EXIT_SUCCESS);
        default:
            options.errors++;
        }
    }
    if (options.errors == 0 && options.optind < argc) {
        pmprintf("pmdaperfevent: unexpected argument '%s'\n", argv[options.optind]);
        options.errors++;
    }
    if (options.errors > 0) {
        pmflush();
        fputs(usage, stderr);
        exit(EXIT_USAGE);
    }
    return options.username;
}

static void make_room_for_large_results(const pmdaExt *pmda)
{
    /* A result that does not fit the pipe goes to pmcd in pieces, and each wakes a CPU. */
    fcntl(pmda->e_outfd, F_SETPIPE_SZ, PIPE_SIZE);

    /* Otherwise malloc() gives its memory back after each fetch, and faults it in for the next. */
    mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY);
    mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
}

static int open_hangups(void)
{
    sigset_t hangup;
    int fd;

    sigemptyset(&hangup);
    sigaddset(&hangup, SIGHUP);
    sigprocmask(SIG_BLOCK, &hangup, NULL);
    fd = signalfd(-1, &hangup, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        pmNotifyErr(LOG_WARNING, "SIGHUP will not reload: %s", strerror(errno));
    return fd;
}

static int open_uevents(void)
{
    int fd = uevent_open();

    if (fd < 0)
        pmNotifyErr(LOG_WARNING, "cannot hear of new CPUs and PMUs: %s; %s", strerror(-fd),
                    selinux_may_have_denied(&the_agent.root, fd)
                        ? SELINUX_ADVICE ", and restart pmcd"
                        : "reload the agent after adding any");
    return fd;
}

static void sleep_until(struct pollfd *sources, uint64_t deadline)
{
    uint64_t now = clock_now();
    struct timespec span = clock_span(deadline > now ? deadline - now : 0);

    ppoll(sources, N_SOURCES, deadline == NEVER ? NULL : &span, NULL);
}

static void hear_kernel(int fd, struct agent *agent)
{
    struct host_changes changes = {0};

    uevent_read(fd, &changes);
    agent_notice(agent, &changes);
    cpuset_clear(&changes.cpus);
}

/* Returns when pmcd hangs up. With nothing to do, it sleeps. */
static void run(struct agent *agent, pmdaInterface *dispatch, int hangup_fd, int uevent_fd)
{
    for (;;) {
        struct pollfd sources[N_SOURCES] = {
            [FROM_PMCD] = {__pmdaInFd(dispatch), POLLIN},
            [FROM_PERFALLOC] = {server_fd(agent->pause.server), POLLIN},
            [FROM_KERNEL] = {uevent_fd, POLLIN},
            [FROM_CGROUPS] = {follow_fd(agent->follower), POLLIN},
            [FROM_SIGHUP] = {hangup_fd, POLLIN},
        };
        struct signalfd_siginfo info;

        sleep_until(sources, agent_deadline(agent));
        if (sources[FROM_PERFALLOC].revents != 0)
            server_notice(agent->pause.server);
        if (sources[FROM_KERNEL].revents != 0)
            hear_kernel(uevent_fd, agent);
        if (sources[FROM_CGROUPS].revents != 0)
            follow_notice_news(agent->follower);
        if (sources[FROM_SIGHUP].revents != 0 && read(hangup_fd, &info, sizeof(info)) > 0)
            agent->wants_reload = true;

        /* Work comes first, so that a request sees whatever happened before it. */
        agent_work(agent);
        if (sources[FROM_PMCD].revents != 0 && __pmdaMainPDU(dispatch) < 0)
            return;
        log_gaps(agent);
    }
}

int main(int argc, char **argv)
{
    static pmdaInterface dispatch;
    AUTO_FREE char *config = xasprintf("%s/perfevent/perfevent.conf", pmGetConfig("PCP_PMDAS_DIR"));
    AUTO_FREE char *why = NULL;
    int hangup_fd, uevent_fd;
    const char *user;

    pmSetProgname(argv[0]);
    pmdaDaemon(&dispatch, PMDA_INTERFACE_7, pmGetProgname(), PERFEVENT, "perfevent.log", NULL);
    the_agent = (struct agent){config, {""}, .may_use_bpf = true, .slice = 100 * MILLISECOND};
    user = parse_options(argc, argv, &dispatch);
    signal(SIGPIPE, SIG_IGN);
    pmdaOpenLog(&dispatch);

    /* These precede the first look at the host, so that no change or SIGHUP falls in between. */
    hangup_fd = open_hangups();
    uevent_fd = open_uevents();
    serve_init(&dispatch);

    /* pmcd waits only 3 s for this, so it comes before anything slow. */
    pmdaConnect(&dispatch);
    if (dispatch.status < 0)
        return EXIT_FAILURE;
    pmNotifyErr(LOG_INFO, "version " PERFEVENT_VERSION);

    make_room_for_large_results(dispatch.version.any.ext);

    agent_open_files(&the_agent, pmGetConfig("PCP_PMDAS_DIR"), pmGetConfig("PCP_VAR_DIR"));
    if (user && privilege_drop(&the_agent, user, &why) < 0) {
        pmNotifyErr(LOG_ERR, "%s", why);
        return EXIT_FAILURE;
    }
    agent_start(&the_agent);
    run(&the_agent, &dispatch, hangup_fd, uevent_fd);

    /* Left to the exit, the counters would outlast the lock that shows perfalloc a live agent. */
    engine_free(the_agent.engine);
    return EXIT_SUCCESS;
}
