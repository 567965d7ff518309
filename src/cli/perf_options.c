// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/perf_options.h"

#include <limits.h>

#include "base/clock.h"

enum {
    FIRST_REFUSAL = 1000, /* getopt's value for the first of a syntax's refused words. */
    MAX_MILLISECONDS = 86400000,
};

struct refused_word {
    char *word;
    const char *advice;
};

/* A program reads one syntax. */
static struct {
    char *letters;
    struct option *options;
    size_t n_options;
    struct refused_word *refused;
    size_t n_refused;
    char *latest; /* The latest option, as in "-r" or "--timeout". */
} parser;

static void add_refused(char *word, const char *advice)
{
    if (word[1] == '-')
        *ARRAY_APPEND(parser.options, parser.n_options) = (struct option){
            word + 2, optional_argument, NULL, FIRST_REFUSAL + (int) parser.n_refused};
    else
        text_append(&parser.letters, "", "%c", word[1]);
    *ARRAY_APPEND(parser.refused, parser.n_refused) = (struct refused_word){word, advice};
}

static void build_parser(const struct perf_syntax *syntax)
{
    /* The + stops at the command, whose options are its own. */
    parser.letters = xasprintf("+%s", syntax->more_letters);
    for (const struct option *option = syntax->options; option->name; option++) {
        *ARRAY_APPEND(parser.options, parser.n_options) = *option;
        if (option->val < OPTION_HELP)
            text_append(&parser.letters, "", "%c%s", option->val, option->has_arg ? ":" : "");
    }
    for (const struct refusal *refusal = syntax->refusals; refusal->options; refusal++) {
        AUTO(strings_clear) struct strings words = strings_split(refusal->options, " ");

        ARRAY_FOREACH (word, words.items, words.count)
            add_refused(take_pointer(word), refusal->advice);
    }
    *ARRAY_APPEND(parser.options, parser.n_options) = (struct option){0};
}

static char *name_option(int value)
{
    if (value >= OPTION_HELP)
        for (const struct option *option = parser.options; option->name; option++)
            if (option->val == value)
                return xasprintf("--%s", option->name);
    return xasprintf("-%c", value);
}

static void quit_if_refused(const char *tool)
{
    ARRAY_FOREACH (refused, parser.refused, parser.n_refused) {
        if (!text_equal(refused->word, parser.latest))
            continue;
        if (refused->advice)
            quit(EXIT_USAGE, "%s lacks perf's %s; %s", tool, parser.latest, refused->advice);
        quit(EXIT_USAGE,
             "%s lacks perf's %s; run 'perfalloc perf %s ...', which lends perf the counters", tool,
             parser.latest, tool);
    }
}

static void add_cpus(struct target *target)
{
    AUTO(cpuset_clear) struct cpuset cpus = {0};

    if (cpuset_parse(optarg, &cpus) < 0 || cpus.n_ranges == 0)
        quit(EXIT_USAGE, "-C %s: give a list of CPUs, such as 0-3,8", optarg);
    cpuset_add_all(&target->cpus, &cpus);
}

static void add_pids(struct target *target, bool is_by_thread)
{
    AUTO_FREE char *copy = xstrdup(optarg);

    if (target->n_pids > 0 && target->is_by_thread != is_by_thread)
        quit(EXIT_USAGE, "give -p or -t, not both");
    target->is_by_thread = is_by_thread;
    for (char *rest = copy; rest;) {
        pid_t pid = (pid_t) option_number(
            strsep(&rest, ","), is_by_thread ? "a thread id" : "a process id", 1, INT_MAX);

        *ARRAY_APPEND(target->pids, target->n_pids) = pid;
    }
}

/* False if the option is not about the target. */
static bool take_target(struct target *target, int option)
{
    enum target_mode mode = option == 'a' || option == 'C' ? MODE_SYSTEM : MODE_PROCESS;

    if (option == 'C')
        add_cpus(target);
    else if (option == 'p' || option == 't')
        add_pids(target, option == 't');
    else if (option != 'a')
        return false;
    if (target->mode != MODE_COMMAND && target->mode != mode)
        quit(EXIT_USAGE, "give CPUs, with -a or -C, or tasks, with -p or -t, not both");
    target->mode = mode;
    return true;
}

int next_perf_option(int argc, char **argv, const struct perf_syntax *syntax, struct target *target)
{
    int option;

    if (!parser.letters)
        build_parser(syntax);
    while ((option = next_option(argc, argv, parser.letters, parser.options)) != -1) {
        free(parser.latest);
        parser.latest = name_option(option);
        quit_if_refused(syntax->tool);
        if (!take_target(target, option))
            break;
    }
    return option;
}

uint64_t option_number(const char *text, const char *what, unsigned min, unsigned max)
{
    uint64_t number;

    if (parse_u64(text, &number) < 0 || number < min || number > max)
        quit(EXIT_USAGE, "%s %s: give %s from %u to %u", parser.latest, text, what, min, max);
    return number;
}

uint64_t option_milliseconds(unsigned min)
{
    return MILLISECOND * option_number(optarg, "milliseconds", min, MAX_MILLISECONDS);
}
