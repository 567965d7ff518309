// SPDX-License-Identifier: GPL-2.0-or-later
/* Numbers and times, made to be read at a glance. A number that is not finite becomes a dash. */
#pragma once

enum style {
    STYLE_SHORT,   /* 1.25M, or with a unit 1250000 B */
    STYLE_SCALED,  /* 1.25 kJ */
    STYLE_FIXED,   /* 1.25 */
    STYLE_PRECISE, /* 1.23457, or from 10,000 as a count */
    STYLE_COUNT,   /* 1,234,567 */
    STYLE_SHARE,   /* 25% */
    STYLE_PERCENT, /* 25.0% */
    STYLE_CHANGE,  /* +2.5% */
    STYLE_DUTY,    /* 99.9%. It is rounded down, so that only a whole is 100.0%. */
    STYLE_SECONDS, /* 12.3 ms, 45.6 s or 1:02:03 */
    STYLE_DATE,    /* 2026-01-31 09:00:00 +0100, from seconds since the epoch */
    STYLE_MINUTE,  /* 2026-01-31 09:00+0100 */
    STYLE_UTC,     /* 2026-01-31T08:00:00Z */
};

struct number_words {
    char text[128];
};

/* The text lasts until the end of the statement, so it can be an argument of printf(). */
#define NUMBER(number, style) NUMBER_IN(number, style, NULL)
#define NUMBER_IN(number, style, unit) (number_words(number, style, unit).text)
struct number_words number_words(long double number, enum style style, const char *unit);
