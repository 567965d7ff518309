// SPDX-License-Identifier: GPL-2.0-or-later
/* Asking pmcd, in a subcommand that can do nothing without an answer. */
#pragma once

#include "client/reader.h"

/* To this host's pmcd. */
void connect_or_quit(struct reader *reader);
void fetch_or_quit(struct reader *reader);

/* `problem` says what pmcd lacks, and this adds the remedy. */
_Noreturn void quit_without_agent(const char *problem);
