// SPDX-License-Identifier: GPL-2.0-or-later
/* The stacks as lines, for a flame graph viewer. */
#include "tools/report/report.h"

#include <inttypes.h>
#include <string.h>

/* The format has no quoting, so a semicolon is written like an unprintable byte. */
static void fold_name(FILE *out, const char *name)
{
    AUTO_FREE char *printable = text_printable(name);

    for (const char *c = printable; *c != '\0'; c++)
        if (*c == ';')
            fputs("\\x3b", out);
        else
            fputc(*c, out);
}

/* Code without a symbol goes by its file, as in [libm.so.6]. */
static void fold_function(FILE *out, const struct function *function)
{
    const char *file = basename(function_file(function));
    AUTO_FREE char *bracketed = xasprintf(file[0] == '[' ? "%s" : "[%s]", file);

    fputc(';', out);
    fold_name(out, function->name ? function->name : bracketed);
}

static char *fold_stack(const struct profile *profile, const struct stack *stack, uint64_t count)
{
    char *line = NULL;
    size_t length;
    FILE *out = xopen_memstream(&line, &length);

    fold_name(out, stack->process);
    for (size_t i = stack->depth; i-- > 0;)
        fold_function(out, &profile->functions[stack->frames[i]]);
    fprintf(out, " %" PRIu64, count);
    xclose_memstream(out);
    return line;
}

static bool samples_weigh_alike(const struct profile *profile)
{
    ARRAY_FOREACH (stack, profile->stacks, profile->n_stacks)
        if (stack->weight % stack->samples != 0 ||
            stack->weight / stack->samples != profile->weight / profile->samples)
            return false;
    return true;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *) a, *(char *const *) b);
}

struct strings fold_stacks(const struct profile *profile)
{
    bool counts_samples = samples_weigh_alike(profile);
    struct strings lines = {0};

    ARRAY_FOREACH (stack, profile->stacks, profile->n_stacks)
        strings_take(&lines,
                     fold_stack(profile, stack, counts_samples ? stack->samples : stack->weight));
    array_sort(lines.items, lines.count, sizeof(*lines.items), compare_lines);
    return lines;
}
