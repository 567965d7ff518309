// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/number.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/diag.h"
#include "base/text.h"

/* Past this, a time is nonsense and a count has more digits than anyone wants. */
#define MAX_TIME 1e15
#define MAX_COUNT 1e30

static char *format_scaled(double number, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t index = 0;

    for (; fabs(number) >= 999.5 && index + 1 < ARRAY_SIZE(prefixes); index++)
        number /= 1000;
    return xasprintf("%.3g%s%s%s", number, unit ? " " : "", prefixes[index], unit ? unit : "");
}

static char *format_count(long double count)
{
    AUTO_FREE char *digits = xasprintf("%.0Lf", fabsl(count));
    size_t length = strlen(digits), first = (length + 2) % 3 + 1;
    char *text;

    if (fabsl(count) > MAX_COUNT)
        return xasprintf("%Lg", count);
    text = xasprintf("%s%.*s", count <= -1 ? "-" : "", (int) first, digits);
    for (size_t done = first; done < length; done += 3)
        text_append(&text, ",", "%.3s", digits + done);
    return text;
}

static char *format_seconds(double seconds)
{
    long whole = lround(fmin(seconds, MAX_TIME));

    if (seconds > 0 && seconds < 0.9995)
        return xasprintf("%.3g ms", seconds * 1000);
    if (seconds < 99.95)
        return xasprintf("%.3g s", seconds);
    return xasprintf("%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
}

static char *format_tenths(double number)
{
    return fabs(number) >= 99.95 ? format_count(number) : xasprintf("%.1f", number);
}

static char *format_rough(double number)
{
    return fabs(number) >= 99.5 ? format_count(number)
                                : xasprintf("%.2g", fabs(number) < 0.005 ? 0 : number);
}

static char *format_amount(double number, const char *noun)
{
    AUTO_FREE char *digits = format_rough(number);

    return xasprintf("%s %s%s", digits, noun, strcmp(digits, "1") == 0 ? "" : "s");
}

static char *format_core_time(double seconds)
{
    if (fabs(seconds) < 120)
        return format_amount(seconds, "core-second");
    return fabs(seconds) < 7200 ? format_amount(seconds / 60, "core-minute")
                                : format_amount(seconds / 3600, "core-hour");
}

/* A zone's abbreviation can be ambiguous, so the offset is written. */
static char *format_date(double seconds, enum style style)
{
    time_t time = (time_t) fmax(0, fmin(seconds, MAX_TIME));
    char text[64];
    struct tm parts;

    tzset();
    if (style == STYLE_UTC)
        strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&time, &parts));
    else
        strftime(text, sizeof(text), style == STYLE_DATE ? "%F %T %z" : "%F %R%z",
                 localtime_r(&time, &parts));
    return xstrdup(text);
}

static char *format_number(long double exact, enum style style, const char *unit)
{
    double number = (double) exact;

    switch (style) {
    case STYLE_SHORT:
        if (unit)
            return xasprintf(fabs(number) >= 999.5 ? "%.0f %s" : "%.3g %s", number, unit);
        return format_scaled(number, NULL);
    case STYLE_SCALED:
        return format_scaled(number, unit);
    case STYLE_FIXED:
        return xasprintf("%.2f", number);
    case STYLE_TENTHS:
        return format_tenths(number);
    case STYLE_ROUGH:
        return format_rough(number);
    case STYLE_CPUS:
        return format_amount(number, "CPU");
    case STYLE_DIGITS:
        return xasprintf("%.0f", number);
    case STYLE_REQUEST:
        return xasprintf("%.0f", fmax(ceil(number - 1e-9), 1));
    case STYLE_HOURS:
        return number < 3600 ? xasprintf("%.3f", number / 3600) : format_tenths(number / 3600);
    case STYLE_CORE_TIME:
        return format_core_time(number);
    case STYLE_PRECISE:
        return fabs(number) >= 1e4 ? format_count(exact) : xasprintf("%#.6g", number);
    case STYLE_COUNT:
        return format_count(exact);
    case STYLE_SHARE:
        return xasprintf("%.0f%%", 100 * number);
    case STYLE_PERCENT:
        return xasprintf("%.1f%%", 100 * number);
    case STYLE_CHANGE:
        return xasprintf("%+.1f%%", 100 * number);
    case STYLE_DUTY:
        return xasprintf("%.1f%%", floor(1000 * number) / 10);
    case STYLE_SECONDS:
        return format_seconds(number);
    default:
        return format_date(number, style);
    }
}

struct number_words number_words(long double number, enum style style, const char *unit)
{
    AUTO_FREE char *text = isfinite(number) ? format_number(number, style, unit) : xstrdup("-");
    struct number_words words;

    snprintf(words.text, sizeof(words.text), "%s", text);
    return words;
}

const struct named_style *style_take(char *text, char **why)
{
    static const struct named_style styles[] = {
        {"number", STYLE_ROUGH},       {"whole", STYLE_COUNT},
        {"request", STYLE_REQUEST},    {"share", STYLE_SHARE},
        {"percent", STYLE_PERCENT},    {"change", STYLE_CHANGE},
        {"time", STYLE_SECONDS},       {"core_time", STYLE_CORE_TIME},
        {"hours", STYLE_HOURS},        {"minute", STYLE_MINUTE},
        {"cpus", STYLE_CPUS},          {"bytes", STYLE_SCALED, "B"},
        {"joules", STYLE_SCALED, "J"}, {"flops", STYLE_SCALED, "FLOP/s"},
    };
    char *as = strstr(text, " as ");
    const char *name = as ? text_trim(as + strlen(" as ")) : styles[0].name;
    AUTO_FREE char *known = NULL;

    if (as)
        *as = '\0';
    ARRAY_FOREACH (style, styles, ARRAY_SIZE(styles))
        if (strcmp(style->name, name) == 0)
            return style;
    ARRAY_FOREACH (style, styles, ARRAY_SIZE(styles))
        text_append(&known, ", ", "%s", style->name);
    fail(why, -EINVAL, "'%s' is not a style; write one of %s", name, known);
    return NULL;
}
