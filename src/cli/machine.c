// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/machine.h"

#include <string.h>

#include "cli/cli.h"
#include "host/pfm.h"

static void assume_libpfm_pmus(struct machine *machine)
{
    AUTO_FREE char *text = NULL;
    char *rest;

    if (sysroot_read(&machine->root, &text, "/libpfm-pmus") < 0)
        return;
    for (char *name = strtok_r(text, " \r\n", &rest); name; name = strtok_r(NULL, " \r\n", &rest))
        strings_take(&machine->libpfm_pmus, xstrdup(name));
    libpfm_assume(&machine->libpfm_pmus);
}

void machine_open(struct machine *machine, const char *sysroot)
{
    *machine = (struct machine){.root.prefix = sysroot ? sysroot : ""};
    if (sysroot && sysroot[0] == '\0')
        quit(EXIT_USAGE, "--sysroot needs a directory");
    if (sysroot)
        assume_libpfm_pmus(machine);
    machine->host = host_scan(&machine->root);
    if (machine->host->fault)
        quit(sysroot ? EXIT_USAGE : 1, "%s%s", machine->host->fault,
             sysroot ? "; --sysroot takes a directory that perfevent-capture has made" : "");
    if (sysroot && machine->libpfm_pmus.count == 0)
        say("%s has no file libpfm-pmus, so libpfm4 answers for this host's CPU", sysroot);
}

void machine_close(struct machine *machine)
{
    host_free(machine->host);
    strings_clear(&machine->libpfm_pmus);
}

struct plan *machine_plan_line(const struct host *host, const char *line, struct diags *diags)
{
    AUTO_FREE char *text = xasprintf("[dynamic]\n%s", line);
    struct config *config = config_parse(text, strlen(text), diags);
    struct plan *plan = plan_build_bare(config, host, NAMES_STRICT, diags);

    config_free(config);
    return plan;
}
