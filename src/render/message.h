// SPDX-License-Identifier: GPL-2.0-or-later
/* What the command line says on standard error. */
#pragma once

#include "base/alloc.h"

#define PROGRAM "pcp perfevent"

enum {
    EXIT_USAGE = 2
};

/* A line on standard error. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

/* As say(), and then exits. */
_Noreturn void quit(int status, const char *format, ...) PRINTF_LIKE(2, 3);

/* If set, quit() calls it before it says anything. */
extern void (*before_quitting)(void);
