// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs perf. The options are those that perf 4.18 has, with one exception. */
#include "tools/record/record.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "render/message.h"

#define INSTALL "install it (linux-perf on Debian, linux-tools on Ubuntu, perf on RHEL)"

/*
 * The user's command is our child and not perf's, so that it keeps its environment, its signals and
 * its exit status. perf runs this instead, once its counters are on, and stops when this ends. So
 * the line tells us that sampling has begun, and closing the channel, or dying, ends it.
 */
#define STAND_IN "trap '' TERM; echo; read -r line; exit 0"

enum {
    MAX_MESSAGE = 1 << 20
};

static char *on_one_line(const char *text)
{
    AUTO(strings_clear) struct strings words = strings_split(text, " \t\n");

    return words.count > 0 ? strings_join(&words, " ") : xstrdup("nothing");
}

/* Waits for perf, and fails with the words of its log unless it ended well. */
static int finish(struct child *perf, const char *tool, const char *folder, char **why)
{
    AUTO_FREE char *log = xasprintf("%s/" PROFILE_PERF_LOG, folder);
    AUTO_FREE char *text = NULL;
    AUTO_FREE char *message = NULL;
    int status = child_finish(perf);

    if (status == 0)
        return 0;
    if (WIFSIGNALED(status))
        return fail(why, -EIO, "perf %s ended early: %s", tool, strsignal(WTERMSIG(status)));
    file_read(log, FILE_NO_WAIT, MAX_MESSAGE, &text, NULL);
    message = on_one_line(text);
    return fail(why, -EIO, "perf %s failed, and said: %s", tool, message);
}

char *perf_version(void)
{
    struct child_options options = {(const char *[]){"perf", "--version", NULL}};
    AUTO_FREE char *output = NULL;
    AUTO_FREE char *message = NULL;
    int status;
    int r = child_capture(options, NEVER, &output, &status);

    if (r < 0)
        quit(EXIT_FAILURE, "record needs Linux's perf, which cannot be run: %s; " INSTALL,
             strerror(-r));
    message = on_one_line(output);
    if (status != 0)
        quit(EXIT_FAILURE, "record needs Linux's perf, which fails and says: %s; " INSTALL,
             message);
    return xstrdup(text_after(message, "perf version ") ? text_after(message, "perf version ")
                                                        : message);
}

/* The words end at a NULL. */
static void add_words(struct strings *argv, const char *const *words)
{
    for (; *words; words++)
        strings_take(argv, xstrdup(*words));
}

#define ADD_WORDS(argv, ...) add_words(argv, (const char *[]){__VA_ARGS__, NULL})

static int start(struct strings *argv, const char *folder, struct child *ret, char **why)
{
    AUTO_FREE char *log = xasprintf("%s/" PROFILE_PERF_LOG, folder);
    int r;

    setenv("PERF_CONFIG", "/dev/null", 1); /* ~/.perfconfig could change what is recorded. */
    strings_take(argv, NULL);
    r = child_spawn(
        &(struct child_options){(const char *const *) argv->items, .is_helper = true, log}, ret);
    return r < 0 ? fail(why, r, "cannot run perf: %s", strerror(-r)) : 0;
}

/*
 * The kernel samples every hit of a software event or a tracepoint if samples carry their periods,
 * whatever period was asked for. At a period of 1 that is right, and one hit may count for many.
 */
static bool samples_have_periods(const struct sampling *sampling)
{
    return sampling->period <= 1;
}

int perf_record_start(const struct sampling *sampling, pid_t pid, const char *folder,
                      struct child *ret, char **why)
{
    AUTO(strings_clear) struct strings argv = {0};
    AUTO_FREE char *data = xasprintf("%s/" PROFILE_PERF_DATA, folder);
    AUTO_FREE char *rate = xasprintf("%" PRIu64, sampling->frequency + sampling->period);
    AUTO_FREE char *process = xasprintf("%d", pid);
    AUTO_FREE char *cpus = cpuset_format(&sampling->placement);
    char byte;
    int r;

    ADD_WORDS(&argv, "perf", "record", "--output", data, "--no-buildid-cache", "--clockid",
              "monotonic", "--call-graph", sampling->call_graph,
              sampling->frequency > 0 ? "--freq" : "--count", rate,
              samples_have_periods(sampling) ? "--period" : "--no-period");
    ARRAY_FOREACH (sampler, sampling->samplers, sampling->n_samplers) {
        AUTO_FREE char *spelling = sampler_spell(sampler);

        if (!spelling)
            return fail(why, -EINVAL, "perf has no way to write %s", sampling->name);
        ADD_WORDS(&argv, "--event", spelling);
    }
    if (sampling->samplers[0].attr.fields.exclude_callchain_kernel)
        ADD_WORDS(&argv, "--user-callchains"); /* Only for kernels far newer than this option. */
    if (!sampling->is_system_wide)
        ADD_WORDS(&argv, "--pid", process);
    else if (sampling->placement.n_ranges > 0)
        ADD_WORDS(&argv, "--all-cpus", "--cpu", cpus);
    else
        ADD_WORDS(&argv, "--all-cpus");
    ADD_WORDS(&argv, "--", "/bin/sh", "-c", STAND_IN);
    r = start(&argv, folder, ret, why);
    if (r < 0 || read(ret->channel, &byte, 1) == 1)
        return r;
    r = finish(ret, "record", folder, why);
    return r < 0 ? r : fail(why, -EIO, "perf record ended before it began to sample");
}

int perf_record_stop(struct child *perf, const char *folder, char **why)
{
    return finish(perf, "record", folder, why);
}

static int run_script(const struct sampling *sampling, const char *folder, struct profile *profile,
                      uint64_t *ret_parsed, char **why)
{
    AUTO(strings_clear) struct strings argv = {0};
    AUTO_FREE char *data = xasprintf("%s/" PROFILE_PERF_DATA, folder);
    bool has_periods = samples_have_periods(sampling);
    struct child perf;
    FILE *in;
    int r;

    ADD_WORDS(&argv, "perf", "script", "--input", data, "--force", "--ns", "--no-inline",
              "--fields", has_periods ? "comm,time,period,ip,sym,dso" : "comm,time,ip,sym,dso");
    r = start(&argv, folder, &perf, why);
    if (r < 0)
        return r;
    in = fdopen(take_fd(&perf.channel), "r");
    if (!in)
        out_of_memory();
    *ret_parsed = script_parse(in, has_periods ? 0 : sampling->period, profile);
    fclose(in);
    return finish(&perf, "script", folder, why);
}

int perf_collect(const struct sampling *sampling, const char *folder, struct profile *profile,
                 char **why)
{
    AUTO_FREE char *data = xasprintf("%s/" PROFILE_PERF_DATA, folder);
    FILE *in = fopen(data, "re");
    struct perf_data_totals totals;
    uint64_t n_parsed = 0;
    int r;

    if (!in)
        return fail(why, -EIO, "cannot read %s: %s", data, strerror(errno));
    r = perf_data_count(in, &totals);
    fclose(in);
    if (r < 0)
        return fail(why, r, "%s is cut short, or has an unknown format", data);
    r = totals.samples > 0 ? run_script(sampling, folder, profile, &n_parsed, why) : 0;
    if (r < 0)
        return r;
    if (n_parsed > totals.samples || (n_parsed == 0 && totals.samples > 0))
        return fail(why, -EIO, "cannot understand what perf script prints");

    /* perf script passes over a sample that it cannot place, such as a virtual machine's. */
    profile->lost = totals.lost + (totals.samples - n_parsed);
    profile->throttled = totals.throttled;
    return 0;
}
