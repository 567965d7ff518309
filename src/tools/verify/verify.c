// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs the checks in turn. */
#include "tools/verify/verify.h"

#include <sys/wait.h>

#include "tools/describe.h"
#include "tools/host.h"

static const struct known_check {
    const char *name;
    void (*run)(struct check *check);
    const struct workload *workload; /* For check_cpu(), in place of `run`. */
} known_checks[] = {
    {"instructions", .workload = &instructions_workload},
    {"cycles", .workload = &cycles_workload},
    {"page-faults", .workload = &page_faults_workload},
    {"cgroup", check_cgroup},
    {"memory", check_memory},
    {"energy", check_energy},
};

static void refuse_unknown(const char *name)
{
    ARRAY_FOREACH (known, known_checks, ARRAY_SIZE(known_checks))
        if (strcmp(known->name, name) == 0)
            return;
    quit(EXIT_USAGE, "there is no check '%s'; see 'pcp perfevent verify --help'", name);
}

/* Stock and earlier releases do not say enough for a count to be judged. */
static void refuse_other_agents(void)
{
    AUTO_FREE char *members = agent_text("about.members", "derived.cycles");
    AUTO_FREE char *fault = agent_text("about.fault", "derived.cycles");

    if (!members && !fault)
        quit_without_agent("pmcd is not running this perfevent agent");
}

bool verify_agent(const struct strings *names, const char *config_path, bool as_json)
{
    json_auto_t *checks = json_array(), *report = NULL;
    AUTO_FREE char *version = NULL;
    struct check check = {.config_path = config_path};
    uint64_t start = clock_now();
    time_t date = time(NULL);

    ARRAY_FOREACH (name, names->items, names->count)
        refuse_unknown(*name);
    check.host = open_host(NULL);
    refuse_other_agents();
    version = agent_text("version", NULL);

    signals_hold();
    ARRAY_FOREACH (known, known_checks, ARRAY_SIZE(known_checks)) {
        if (names->count > 0 && !strings_has(names, known->name))
            continue;
        check.found = OBJECT({"name", text_json(known->name)});
        check_reset(&check);
        if (known->workload)
            check_cpu(&check, known->workload);
        else
            known->run(&check);
        set_at(check.found, "reason", text_json(check.reason));
        json_array_append_new(checks, check.found);
        free_pointer(&check.reason);
        tap_close(&check.tap);
        if (signals_caught())
            end_like(W_EXITCODE(0, signals_caught()));
    }
    signals_release();

    report = OBJECT({"version", text_json(version)}, {"time", time_json(date)},
                    {"seconds", number_json((double) (clock_now() - start) / (double) SECOND)},
                    {"host", host_json(check.host)}, {"checks", json_incref(checks)});
    if (as_json)
        write_json(stdout, json_incref(report));
    else
        verify_write_text(report);
    return count_with(checks, "result", "failed") == 0;
}
