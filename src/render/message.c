// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/message.h"

#include <stdlib.h>

#include "render/print.h"

void (*before_quitting)(void);

void say(const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);

    print_message(PROGRAM ":", TONE_PLAIN, NULL, text);
}

void quit(int status, const char *format, ...)
{
    char *text = FORMATTED(format);

    if (before_quitting)
        before_quitting();
    say("%s", text);
    free(text);
    exit(status);
}
