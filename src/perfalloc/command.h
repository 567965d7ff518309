// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a command under a reservation. */
#pragma once

#include "perfalloc/reservation.h"

/* Ends this process in the way that the command ended. */
_Noreturn void command_run(char **argv, const struct reservation *reservation);
