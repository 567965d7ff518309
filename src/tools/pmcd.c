// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/pmcd.h"

#include "render/message.h"

void connect_or_quit(struct reader *reader)
{
    AUTO_FREE char *why = NULL;

    if (reader_open(reader, NULL, NULL, &why) < 0)
        quit(EXIT_FAILURE, "%s", why);
}

void fetch_or_quit(struct reader *reader)
{
    AUTO_FREE char *why = NULL;

    if (reader_next(reader, &why) < 0)
        quit(EXIT_FAILURE, "%s", why);
}

void quit_without_agent(const char *problem)
{
    quit(EXIT_FAILURE, "%s; see its log, or run ./Install in %s/perfevent", problem,
         pmGetConfig("PCP_PMDAS_DIR"));
}
