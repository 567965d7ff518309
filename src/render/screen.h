// SPDX-License-Identifier: GPL-2.0-or-later
/* A terminal that is redrawn in place, and is put back as it was however the program ends. */
#pragma once

#include <stdint.h>

enum screen_event {
    SCREEN_TIME_IS_UP,
    SCREEN_NEEDS_REDRAW,
    SCREEN_QUIT,
};

void screen_open(void);
void screen_close(void);

/* Goes to the top left corner of an empty screen, and returns its number of lines. */
int screen_clear(void);

/* Waits until the deadline, for a change of size, or for the key q. */
enum screen_event screen_wait(uint64_t deadline);
