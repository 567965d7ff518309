// SPDX-License-Identifier: GPL-2.0-or-later
/* pmdaperfevent: options, and the order of starting up. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>

#include "agent/domain.h"
#include "agent/serve.h"
#include "base/version.h"

enum {
    PIPE_SIZE = 1 << 20, /* The most that the kernel allows by default. */
    KEPT_MEMORY = 8 << 20,
    EXIT_USAGE = 1, /* As for PCP's other agents. */
    OPTION_SYSROOT = 256,
    OPTION_NO_BPF,
    OPTION_HELP,
    OPTION_VERSION,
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

int main(int argc, char **argv)
{
    static pmdaInterface dispatch;
    AUTO_FREE char *config = xasprintf("%s/perfevent/perfevent.conf", pmGetConfig("PCP_PMDAS_DIR"));
    AUTO_FREE char *why = NULL;
    AUTO(loop_close) struct loop loop = {-1, -1};
    const char *user;

    pmSetProgname(argv[0]);
    pmdaDaemon(&dispatch, PMDA_INTERFACE_7, pmGetProgname(), PERFEVENT, "perfevent.log", NULL);
    the_agent = (struct agent){config, {""}, .may_use_bpf = true, .slice = 100 * MILLISECOND};
    user = parse_options(argc, argv, &dispatch);
    signal(SIGPIPE, SIG_IGN);
    pmdaOpenLog(&dispatch);
    loop = loop_open(&the_agent.root);
    serve_init(&dispatch);

    /* pmcd waits only 3 s for this, so it comes before anything slow. */
    pmdaConnect(&dispatch);
    if (dispatch.status < 0)
        return EXIT_FAILURE;
    pmNotifyErr(LOG_INFO, "version " PERFEVENT_VERSION);

    make_room_for_large_results(dispatch.version.any.ext);

    agent_open_files(&the_agent, pmGetConfig("PCP_PMDAS_DIR"), pmGetConfig("PCP_VAR_DIR"));
    if (user && privilege_drop(user, &why) < 0) {
        pmNotifyErr(LOG_ERR, "%s", why);
        return EXIT_FAILURE;
    }
    agent_start(&the_agent);
    loop_run(&loop, &the_agent, &dispatch);
    agent_clear(&the_agent);
    return EXIT_SUCCESS;
}
