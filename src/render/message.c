// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/message.h"

#include <stdlib.h>

#include "render/print.h"

void (*before_quitting)(void);

PRINTF_LIKE(1, 0)
static void say_list(const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);

    print_message(PROGRAM ":", TONE_PLAIN, NULL, text);
}

void say(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say_list(format, args);
    va_end(args);
}

void quit(int status, const char *format, ...)
{
    va_list args;

    if (before_quitting)
        before_quitting();
    va_start(args, format);
    say_list(format, args);
    va_end(args);
    exit(status);
}
