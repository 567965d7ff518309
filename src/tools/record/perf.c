// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs perf. The options are those that perf 4.18 has, with two exceptions. */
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

/* Waits for perf. Unless it ended well, this gives the words of its log. */
static char *finish(const struct sampling *sampling, struct child *perf)
{
    AUTO_FREE char *text = NULL, *message = NULL;
    int status = child_finish(perf);

    if (status == 0)
        return NULL;
    if (WIFSIGNALED(status))
        return xasprintf("perf record ended early: %s", strsignal(WTERMSIG(status)));
    file_read(sampling->log, FILE_NO_WAIT, MAX_MESSAGE, &text, NULL);
    message = on_one_line(text);
    return xasprintf("perf record failed, and said: %s", message);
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

static struct child start(const char *const *argv, const char *log)
{
    struct child perf;
    int r;

    setenv("PERF_CONFIG", "/dev/null", 1); /* ~/.perfconfig could change what is recorded. */
    r = child_spawn(&(struct child_options){argv, .is_helper = true, .log = log}, &perf);
    if (r < 0)
        quit(EXIT_FAILURE, "cannot run perf: %s", strerror(-r));
    return perf;
}

/*
 * The kernel samples every hit of a software event or a tracepoint if samples carry their periods,
 * whatever period was asked for. At a period of 1 that is right, and one hit may count for many.
 */
static bool samples_have_periods(const struct sampling *sampling)
{
    return sampling->period <= 1;
}

static void add_target(struct strings *argv, const struct sampling *sampling, pid_t pid)
{
    const struct target *target = &sampling->target;
    AUTO_FREE char *list = target->mode == MODE_COMMAND ? xasprintf("%d", pid) : NULL;

    ARRAY_FOREACH (id, target->pids, target->n_pids)
        text_append(&list, ",", "%d", *id);

    /* perf keeps the mappings from before the exec, and may unwind by our copy of the C library. */
    if (target->mode == MODE_COMMAND && strverscmp(sampling->perf_version, "5.16") >= 0)
        ADD_WORDS(argv, "--synth", "task");
    if (list)
        ADD_WORDS(argv, target->is_by_thread ? "--tid" : "--pid", list);
    else if (sampling->placement.n_ranges > 0)
        ADD_WORDS(argv, "--all-cpus", "--cpu", CPU_LIST(&sampling->placement));
    else
        ADD_WORDS(argv, "--all-cpus");
}

struct child perf_record_start(const struct sampling *sampling, pid_t pid)
{
    AUTO(strings_clear) struct strings argv = {0};
    AUTO_FREE char *fault = NULL;
    AUTO_FREE char *rate = xasprintf("%" PRIu64, sampling->frequency + sampling->period);
    AUTO_FREE char *dwarf = xasprintf("dwarf,%" PRIu64, sampling->stack_bytes);
    AUTO_FREE char *delay = xasprintf("%" PRIu64, sampling->delay / MILLISECOND);
    struct child perf;
    char byte;

    ADD_WORDS(&argv, "perf", "record", "--output", sampling->data, "--no-buildid-cache",
              "--clockid", "monotonic", "--running-time", "--call-graph",
              sampling->stack_bytes > 0 ? dwarf : "fp",
              sampling->frequency > 0 ? "--freq" : "--count", rate,
              samples_have_periods(sampling) ? "--period" : "--no-period");
    ARRAY_FOREACH (sampler, sampling->samplers, sampling->n_samplers) {
        AUTO_FREE char *spelling = sampler_spell(sampler);

        if (!spelling)
            quit(EXIT_FAILURE, "perf has no way to write %s", sampling->name);
        ADD_WORDS(&argv, "--event", spelling);
    }
    if (sampling->samplers[0].attr.fields.exclude_callchain_kernel)
        ADD_WORDS(&argv, "--user-callchains"); /* Only for kernels far newer than this option. */
    if (sampling->delay > 0)
        ADD_WORDS(&argv, "--delay", delay);
    if (sampling->buffer_size)
        ADD_WORDS(&argv, "--mmap-pages", sampling->buffer_size);
    add_target(&argv, sampling, pid);
    ADD_WORDS(&argv, "--", "/bin/sh", "-c", STAND_IN);
    strings_take(&argv, NULL);
    perf = start((const char *const *) argv.items, sampling->log);
    if (read(perf.channel, &byte, 1) == 1)
        return perf;
    fault = finish(sampling, &perf);
    quit(EXIT_FAILURE, "%s", fault ? fault : "perf record ended before it began to sample");
}

void perf_stop(const struct sampling *sampling, struct child *perf)
{
    AUTO_FREE char *fault = finish(sampling, perf);

    if (fault)
        quit(EXIT_FAILURE, UNFINISHED "%s", sampling->folder, fault);
}

/* Only -v gives C++ functions their parameters, which tell overloads apart. It also says much. */
static int64_t run_script(const struct sampling *sampling, struct profile *profile)
{
    bool has_periods = samples_have_periods(sampling);
    const char *fields = has_periods ? "comm,time,period,ip,sym,dso" : "comm,time,ip,sym,dso";
    struct child perf =
        start((const char *[]){"perf", "script", "-v", "--input", sampling->data, "--force", "--ns",
                               "--no-inline", "--fields", fields, NULL},
              "/dev/null");
    FILE *in = fdopen(take_fd(&perf.channel), "r");
    uint64_t n_parsed;

    if (!in)
        out_of_memory();
    n_parsed = script_parse(in, has_periods ? 0 : sampling->period, profile);
    fclose(in);
    if (child_finish(&perf) != 0)
        quit(EXIT_FAILURE, UNFINISHED "perf script failed; 'perf script -i %s' says why",
             sampling->folder, sampling->data);
    return (int64_t) n_parsed;
}

void perf_collect(const struct sampling *sampling, struct profile *profile)
{
    const char *folder = sampling->folder, *data = sampling->data;
    FILE *in = fopen(data, "re");
    int64_t n_samples, n_parsed;

    if (!in)
        quit(EXIT_FAILURE, UNFINISHED "cannot read %s: %s", folder, data, strerror(errno));
    n_samples = perf_data_count(in, profile);
    fclose(in);
    if (n_samples < 0)
        quit(EXIT_FAILURE, UNFINISHED "%s is cut short, or has an unknown format", folder, data);
    n_parsed = n_samples > 0 ? run_script(sampling, profile) : 0;
    if (n_parsed > n_samples || (n_parsed == 0 && n_samples > 0))
        quit(EXIT_FAILURE, UNFINISHED "cannot understand what perf script prints", folder);

    /* perf script passes over a sample that it cannot place, such as a virtual machine's. */
    profile->lost += (uint64_t) (n_samples - n_parsed);
}
