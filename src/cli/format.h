// SPDX-License-Identifier: GPL-2.0-or-later
/* Numbers and names, made to be read at a glance. NAN becomes a dash. */
#pragma once

#include "base/text.h"

/* Three digits, as in 1.25M/s. With a unit there is no prefix. */
char *format_figure(double figure, const char *unit, const char *per);

/* With a prefix on the unit, as in 1.25 kJ. */
char *format_scaled(double figure, const char *unit);

/* With two decimals, as in 1.25. */
char *format_fixed(double figure);

/* Every digit, as in 1,234,567. */
char *format_count(long double count);

/* As in 12.3 ms, 45.6 s or 1:02:03. */
char *format_seconds(double seconds);

/* In the local time zone, by strftime()'s format. */
char *format_date(double seconds, const char *format) __attribute__((format(strftime, 2, 0)));

/* Cuts the names to that width, but keeps different ones different. Returns the width to allow. */
int old_shorten_names(struct strings *names, int width);
