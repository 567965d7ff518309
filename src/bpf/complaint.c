// SPDX-License-Identifier: GPL-2.0-or-later
/* Keeps the one line of libbpf's warnings that best says why a load failed. */
#include "bpf/loader.h"

#include <bpf/libbpf.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_QUOTED = 200
};

const bool bpf_is_built = true;

/* libbpf gives its printer no context. */
static char *from_verifier, *from_libbpf;

/* The verifier's log ends with its verdict and then some statistics. NULL if it has no verdict. */
static char *quote_verdict(const char *log)
{
    AUTO(strings_clear) struct strings lines = strings_split(log, "\n");

    for (size_t i = lines.count - 1; i > 0; i--)
        if (!text_after(lines.items[i], "-- END") && !text_after(lines.items[i], "processed "))
            return xasprintf("the verifier says \"%.*s\"", MAX_QUOTED, lines.items[i]);
    return NULL;
}

/* After the first warning, the others only tell what failed in consequence. */
PRINTF_LIKE(2, 0)
static int hear(enum libbpf_print_level level, const char *format, va_list arguments)
{
    AUTO_FREE char *text = NULL;
    const char *log, *line;

    if (level != LIBBPF_WARN)
        return 0;
    text = xvasprintf(format, arguments);
    log = strstr(text, "-- BEGIN PROG");
    if (log && !from_verifier)
        from_verifier = quote_verdict(log);
    if (log || from_libbpf)
        return 0;

    /* A second sentence holds general advice, which is seldom the right one. */
    text[strcspn(text, "\n")] = '\0';
    if (strstr(text, ". "))
        *strstr(text, ". ") = '\0';
    line = text_after(text, "libbpf: ");
    from_libbpf = xasprintf("libbpf says \"%.*s\"", MAX_QUOTED, line ? line : text);
    return 0;
}

void bpf_start_listening(void)
{
    free(bpf_take_complaint());
    libbpf_set_print(hear);
}

char *bpf_take_complaint(void)
{
    char *best = take_pointer(from_verifier ? &from_verifier : &from_libbpf);

    free_pointer(&from_libbpf);
    return best;
}
