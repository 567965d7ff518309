// SPDX-License-Identifier: GPL-2.0-or-later
/* Numbers and times, made to be read at a glance. A number that is not finite becomes a dash. */
#pragma once

enum style {
    STYLE_SHORT,     /* 1.25M, or with a unit 1250000 B */
    STYLE_SCALED,    /* 1.25 kJ */
    STYLE_FIXED,     /* 1.25 */
    STYLE_TENTHS,    /* 1.0, 12.5 or 1,234 */
    STYLE_ROUGH,     /* 0.25, 1.3, 4 or 127 */
    STYLE_CPUS,      /* 1 CPU or 2.5 CPUs */
    STYLE_DIGITS,    /* 1234567 */
    STYLE_REQUEST,   /* The same, rounded up, and at least 1. */
    STYLE_PRECISE,   /* 1.23457, or from 10,000 as a count */
    STYLE_COUNT,     /* 1,234,567 */
    STYLE_SHARE,     /* 25% */
    STYLE_PERCENT,   /* 25.0% */
    STYLE_CHANGE,    /* +2.5% */
    STYLE_DUTY,      /* 99.9%. It is rounded down, so that only a whole is 100.0%. */
    STYLE_SECONDS,   /* 12.3 ms, 45.6 s or 1:02:03 */
    STYLE_HOURS,     /* 0.25, 12.5 or 1,234, from seconds */
    STYLE_CORE_TIME, /* 40 core-seconds or 67 core-hours */
    STYLE_DATE,      /* 2026-01-31 09:00:00 +0100, from seconds since the epoch */
    STYLE_MINUTE,    /* 2026-01-31 09:00+0100 */
    STYLE_UTC,       /* 2026-01-31T08:00:00Z */
};

struct number_words {
    char text[128];
};

/* The text lasts until the end of the statement, so it can be an argument of printf(). */
#define NUMBER(number, style) NUMBER_IN(number, style, NULL)
#define NUMBER_IN(number, style, unit) (number_words(number, style, unit).text)
struct number_words number_words(long double number, enum style style, const char *unit);

struct named_style {
    const char *name;
    enum style style;
    const char *unit;
};

/* Cuts " as NAME" off the end of the text. Without one, it gives the style of a plain number. */
const struct named_style *style_take(char *text, char **why);
