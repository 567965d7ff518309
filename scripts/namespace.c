// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the file `pmns` or `help`, from the agent's table of metrics. */
#include "agent/domain.h"
#include "agent/metrics.h"

#define NOTICE "Made by 'make namespace' from src/agent/metrics.c."

/* The part of the name that comes next under `parent`, or NULL if the name is not under it. */
static char *child_under(const char *parent, const struct metric_def *def)
{
    AUTO_FREE char *full = xasprintf("perfevent.%s", def->name);
    const char *rest = text_after(full, parent);

    return rest && rest[0] == '.' ? xstrndup(rest + 1, strcspn(rest + 1, ".")) : NULL;
}

/* Prints one node, and queues those below it. */
static void print_node(const char *parent, struct strings *queue)
{
    AUTO(strings_clear) struct strings printed = {0};

    printf("\n%s {\n", parent);
    ARRAY_FOREACH (def, metric_defs, n_metric_defs) {
        AUTO_FREE char *child = child_under(parent, def);
        AUTO_FREE char *path = NULL;

        if (!child || strings_has(&printed, child))
            continue;
        path = xasprintf("%s.%s", parent, child);
        if (metric_name_is_dynamic(def->name)) {
            printf("    %-23s PERFEVENT:*:*\n", child);
        } else if (text_equal(text_after(path, "perfevent."), def->name)) {
            printf("    %-23s PERFEVENT:%u:%u\n", child, def->number >> 10, def->number & 1023);
        } else {
            printf("    %s\n", child);
            strings_take(queue, take_pointer(&path));
        }
        strings_take(&printed, take_pointer(&child));
    }
    puts("}");
}

static void print_pmns(void)
{
    AUTO(strings_clear) struct strings queue = {0};

    puts("/*\n * " NOTICE "\n * The agent itself lists the subtrees marked *:*.\n */");
    strings_take(&queue, xstrdup("perfevent"));
    for (size_t i = 0; i < queue.count; i++)
        print_node(queue.items[i], &queue);
}

/* newhelp knows only the names in pmns, so the others go by their PMIDs. */
static void print_help(void)
{
    puts("# " NOTICE "\n# The agent writes the help for each event itself.");
    ARRAY_FOREACH (def, metric_defs, n_metric_defs) {
        if (def->family != N_FAMILIES)
            continue;
        if (metric_name_is_dynamic(def->name))
            printf("\n@ %d.%u.%u", PERFEVENT, def->number >> 10, def->number & 1023);
        else
            printf("\n@ perfevent.%s", def->name);
        printf(" %s\n%s\n", def->summary, def->help);
    }
}

/* A second row with a number would take over the first one's metric. */
static bool has_duplicates(void)
{
    ARRAY_FOREACH (def, metric_defs, n_metric_defs) {
        ARRAY_FOREACH (other, metric_defs, (size_t) (def - metric_defs)) {
            if (def->family == other->family && def->number == other->number) {
                fprintf(stderr, "%s has the number of %s\n", def->name, other->name);
                return true;
            }
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    metric_defs_init();
    if (has_duplicates())
        return EXIT_FAILURE;
    if (argc == 2 && text_equal(argv[1], "pmns"))
        print_pmns();
    else
        print_help();
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
