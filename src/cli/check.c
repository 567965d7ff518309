// SPDX-License-Identifier: GPL-2.0-or-later
/* pcp perfevent check */
#include "cli/check_record.h"
#include "cli/check_show.h"
#include "cli/cli.h"
#include "cli/machine.h"
#include "cli/pcp.h"
#include "cli/trial.h"
#include "ids/vet.h"

struct options {
    const char *path;
    const char *sysroot;
    enum naming naming;
    bool is_strict;
    bool as_json;
};

static void vet_by_saved_ids(struct plan *plan, struct diags *diags)
{
    AUTO_FREE char *path = xasprintf("%s/" IDS_PATH, pmGetConfig("PCP_VAR_DIR"));
    AUTO(diags_clear) struct diags about_ids = {0};
    struct ids *ids = ids_read(path, &about_ids);

    ids_vet(ids, plan, diags);
    ids_free(ids);
}

static bool may_open(const struct host *host)
{
    if (trial_may_count_cpu(cpuset_next(&host->topology.online, -1)))
        return true;
    say("no counter is tried: kernel.perf_event_paranoid is %s; run as root, or set that to 0",
        host->paranoid ? host->paranoid : "unknown");
    return false;
}

/* In text, a cause that several events share is spelled out once. */
static json_t *list_messages(const struct diags *diags, bool is_brief)
{
    static const char *const severities[] = {[DIAG_ERROR] = "error",
                                             [DIAG_UNAVAILABLE] = "unavailable",
                                             [DIAG_WARNING] = "warning",
                                             [DIAG_NOTE] = "note"};
    AUTO(map_clear) struct map told = {0};
    json_t *messages = json_array();

    ARRAY_FOREACH (diag, diags->items, diags->count) {
        AUTO_FREE char *text = is_brief ? diag_text(diag, &told) : text_printable(diag->text);

        json_array_append_new(messages,
                              RECORD({"line", record_whole(diag->line)},
                                     {"severity", record_text(severities[diag->severity])},
                                     {"text", record_text(text)}));
    }
    return messages;
}

static bool check(const struct options *options, const struct host *host)
{
    AUTO(diags_clear) struct diags diags = {0};
    struct config *config = config_load(options->path, &diags);
    struct plan *plan = plan_build(config, host, options->naming, &diags);
    AUTO_JSON json_t *record = RECORD({"file", record_text(options->path)});
    unsigned n_errors, n_unavailable;
    bool has_passed;

    if (!options->sysroot)
        vet_by_saved_ids(plan, &diags);
    json_object_update_new(record,
                           check_rehearse(plan, !options->sysroot && may_open(host), &diags));
    n_errors = diags_count(&diags, DIAG_ERROR);
    n_unavailable = diags_count(&diags, DIAG_UNAVAILABLE);
    has_passed = n_errors == 0 && !(options->is_strict && (n_unavailable > 0 || plan->why_empty));
    json_object_update_new(record, RECORD({"messages", list_messages(&diags, !options->as_json)},
                                          {"errors", record_whole(n_errors)},
                                          {"unavailable", record_whole(n_unavailable)},
                                          {"passed", json_boolean(has_passed)}));

    if (!options->as_json)
        check_show_messages(record);
    if (options->as_json || !config->refusal)
        record_print(record, stdout, options->as_json, check_show);
    plan_free(plan);
    config_free(config);
    return has_passed;
}

static int run(int argc, char **argv)
{
    enum {
        OPTION_STRICT = OPTION_OWN,
        OPTION_SYSROOT
    };
    static const struct option long_options[] = {
        COMMON_OPTIONS,
        {"strict", no_argument, NULL, OPTION_STRICT},
        {"sysroot", required_argument, NULL, OPTION_SYSROOT},
        {0},
    };
    AUTO_FREE char *usual = xasprintf("%s/perfevent/perfevent.conf", pmGetConfig("PCP_PMDAS_DIR"));
    AUTO(machine_close) struct machine machine = {0};
    struct options options = {.path = usual};
    int n_files = 0;

    for (int option; (option = next_option(argc, argv, "c:C", long_options)) != -1;) {
        options.as_json |= option == OPTION_JSON;
        options.is_strict |= option == OPTION_STRICT;
        if (option == OPTION_SYSROOT)
            options.sysroot = optarg;
        if (option == 'C')
            options.naming = NAMES_OLD;
        if (option == 'c')
            options.path = optarg;
        n_files += option == 'c';
    }
    if (n_files + argc - optind > 1)
        quit(EXIT_USAGE, "check takes one file");
    if (optind < argc)
        options.path = argv[optind];

    machine_open(&machine, options.sysroot);
    return check(&options, machine.host) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct subcommand check_subcommand = {
    "check",
    "show what the agent would make of a perfevent.conf",
    "Usage: pcp perfevent check [options] [[-c] FILE]\n"
    "Shows what the agent would count and where, and what is wrong with the file.\n"
    "It exits with 1 if there is an error. The default is the agent's own file.\n"
    "\n"
    "  --strict       also fail if an event is unavailable, or there is none\n"
    "  --sysroot DIR  check for the machine that perfevent-capture put in DIR\n"
    "  -C             use the old metric names, as the agent's -C does\n"
    "  --json         write JSON\n"
    "\n"
    "Example: pcp perfevent check --strict new.conf && echo ready\n",
    run,
};
