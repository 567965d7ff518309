// SPDX-License-Identifier: GPL-2.0-or-later
#include "pages/chart.h"

#include <math.h>
#include <string.h>

#include "jobs/ledger.h"

/* The plot's top and height in chart.html, in pixels. */
#define PLOT_TOP 16.0
#define PLOT_HEIGHT 84.0

/* In per cent: two labels that are closer would collide on a phone. */
#define LABEL_WIDTH 17.0

enum {
    MOST_TICKS = 5
};

static double choose_tick(double length)
{
    static const double ticks[] = {0.001, 0.01,  0.05, 0.1,     0.2,     0.5,     1,
                                   2,     5,     10,   15,      30,      60,      120,
                                   300,   600,   900,  1800,    3600,    7200,    10800,
                                   21600, 43200, DAY,  2 * DAY, 7 * DAY, 14 * DAY};

    ARRAY_FOREACH (tick, ticks, ARRAY_SIZE(ticks))
        if (length / *tick <= MOST_TICKS)
            return *tick;
    return ceil(length / MOST_TICKS / (28 * DAY)) * 28 * DAY;
}

static char *label_tick(struct time_axis axis, double offset, double tick)
{
    time_t time = (time_t) (axis.date + offset + 0.5);
    struct tm parts;
    char text[32];

    if (axis.date == 0 && tick >= DAY)
        return xasprintf("%.0f d", offset / DAY);
    if (axis.date == 0)
        return tick >= 3600 ? xasprintf("%.0f h", offset / 3600)
               : tick >= 60 ? xasprintf("%.0f min", offset / 60)
                            : xasprintf("%.3g s", offset);
    localtime_r(&time, &parts);
    if (tick >= DAY || (tick >= 3600 && parts.tm_hour == 0))
        strftime(text, sizeof(text), "%b %e", &parts);
    else
        strftime(text, sizeof(text), tick >= 60 ? "%R" : "%T", &parts);
    return xstrdup(text);
}

/* Dates get their ticks at round times of the local day. */
json_t *ticks_json(struct time_axis axis)
{
    double tick = choose_tick(axis.length), first = 0;
    json_t *ticks = json_array();
    struct tm parts;

    if (axis.date != 0 && localtime_r(&(time_t){(time_t) axis.date}, &parts))
        first = fmin(tick, DAY) - fmod(axis.date + (double) parts.tm_gmtoff, fmin(tick, DAY));
    for (int i = 0; first + i * tick <= axis.length * 1.0001; i++) {
        double x = 100 * (first + i * tick) / axis.length;

        json_array_append_new(
            ticks, OBJECT({"x", number_json(x)},
                          {"anchor", text_json(x < 4    ? "start"
                                               : x > 94 ? "end"
                                                        : "middle")},
                          {"label", taken_text_json(label_tick(axis, first + i * tick, tick))}));
    }
    return ticks;
}

char *describe_step(struct time_axis axis, double step, size_t index)
{
    double from = axis.date + step * (double) index;
    enum style style = axis.date == 0 ? STYLE_SECONDS : STYLE_MINUTE;

    return xasprintf("%s to %s", NUMBER(from, style), NUMBER(from + step, style));
}

static double top_at(const struct chart_series *series, const json_t *values, size_t index)
{
    return (double) (number_in(values, index) +
                     (series->floor ? number_in(series->floor, index) : 0));
}

/* A round number that the middle line halves into another. */
static double find_top(const struct chart *chart)
{
    static const double tops[] = {1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10};
    double most = chart->least_top, power;

    ARRAY_FOREACH (series, chart->series + 0, ARRAY_SIZE(chart->series))
        for (size_t i = 0; i < json_array_size(series->means); i++)
            most = fmax(most, top_at(series, series->highs ? series->highs : series->means, i));
    if (chart->limit > 0 && most <= 1.1 * chart->limit)
        return chart->limit;
    power = pow(10, floor(log10(most)));
    ARRAY_FOREACH (top, tops, ARRAY_SIZE(tops))
        if (most <= *top * power * 1.005)
            return *top * power;
    return 0;
}

/* In a box of 100 by 100. Each run of known values is one shape, closed along `lower` or 0. */
static json_t *path_json(const struct chart *chart, const struct chart_series *series,
                         const json_t *upper, const json_t *lower, bool is_closed)
{
    double width = 100 * series->step / chart->axis.length, scale = 100 / find_top(chart);
    size_t count = json_array_size(upper), first = 0;
    char *path = NULL;

    for (size_t i = 0; i <= count; i++) {
        double y = 100 - scale * top_at(series, upper, i);

        if (!isnan(y) && i == first)
            text_append(&path, "", "M%.2f %.1f", width * (double) i, y);
        if (!isnan(y)) {
            text_append(&path, "", "V%.1fH%.2f", y, width * (double) (i + 1));
            continue;
        }
        for (size_t k = i; is_closed && k-- > first;)
            text_append(&path, "", "V%.1fH%.2f%s",
                        100 - scale * (double) fmaxl(number_in(lower, k), 0), width * (double) k,
                        k == first ? "Z" : "");
        first = i + 1;
    }
    return taken_text_json(path);
}

static json_t *series_json(const struct chart *chart, const struct chart_series *series)
{
    bool has_band = series->highs && !json_equal((json_t *) series->highs, (json_t *) series->lows);

    return OBJECT({"name", text_json(series->name)}, {"look", text_json(series->look)},
                  {"line", path_json(chart, series, series->means, NULL, false)},
                  {"area", path_json(chart, series, series->means, series->floor, true)},
                  {"band", has_band ? path_json(chart, series, series->highs, series->lows, true)
                                    : json_null()});
}

static void describe_value(char **text, const struct chart *chart,
                           const struct chart_series *series, size_t index)
{
    long double low = number_in(series->lows, index), high = number_in(series->highs, index);

    text_append(text, "; ", "%s %s", series->name,
                isnan(number_in(series->means, index))
                    ? "unknown"
                    : NUMBER_IN(number_in(series->means, index), chart->style, chart->unit));
    if (low < high)
        text_append(text, " ", "(%s to %s)", NUMBER_IN(low, chart->style, chart->unit),
                    NUMBER_IN(high, chart->style, chart->unit));
}

/* A column for each step of the longer series, which says its values on hover. */
static json_t *columns_of(const struct chart *chart)
{
    const struct chart_series *lead = chart->series, *other = lead + 1;
    json_t *columns = json_array();
    double width;

    if (other->step * (double) json_array_size(other->means) >
        lead->step * (double) json_array_size(lead->means))
        lead = other;
    width = 100 * lead->step / chart->axis.length;
    for (size_t i = 0; i < json_array_size(lead->means); i++) {
        char *text = describe_step(chart->axis, lead->step, i);
        double time = lead->step * ((double) i + 0.5);
        bool is_gap = false;

        ARRAY_FOREACH (series, chart->series + 0, ARRAY_SIZE(chart->series)) {
            size_t index = series->means ? (size_t) (time / series->step) : SIZE_MAX;

            if (index >= json_array_size(series->means))
                continue;
            describe_value(&text, chart, series, index);
            is_gap |= series->watched && !(number_in(series->watched, index) > 0);
        }
        if (is_gap)
            text_append(&text, "; ", "not watched for all of this time");
        json_array_append_new(
            columns, OBJECT({"x", number_json(width * (double) i)}, {"width", number_json(width)},
                            {"is_gap", json_boolean(is_gap)}, {"text", taken_text_json(text)}));
    }
    return columns;
}

/* Slurm's steps of its own last as long as the job. */
static json_t *marks_json(const struct chart *chart, bool has_labels)
{
    json_t *steps = json_object_get(chart->timeline, "steps"), *marks = json_array(), *time;
    double labelled = -LABEL_WIDTH / 2;
    const char *name;

    json_object_foreach (steps, name, time) {
        double x =
            100 * (json_number_value(time) - real_at(chart->timeline, "from")) / chart->axis.length;
        bool has_label = has_labels && x > labelled + LABEL_WIDTH && x < 100 - LABEL_WIDTH;

        if (!(x > 0))
            continue;
        labelled = has_label ? x : labelled;
        json_array_append_new(marks, OBJECT({"x", number_json(x)}, {"name", text_json(name)},
                                            {"has_label", json_boolean(has_label)}));
    }
    return marks;
}

static json_t *level_json(const struct chart *chart, double value, const char *name)
{
    return OBJECT({"y", number_json(PLOT_TOP + PLOT_HEIGHT * (1 - value / find_top(chart)))},
                  {"label", text_json(NUMBER_IN(value, chart->style, chart->unit))},
                  {"name", text_json(name)});
}

void chart_add(json_t *charts, const struct chart *chart)
{
    double top = find_top(chart);
    json_t *all;

    if (!(top > 0 && chart->axis.length > 0) ||
        (!chart->series[0].means && !chart->series[1].means))
        return;
    all = json_array();
    ARRAY_FOREACH (series, chart->series + 0, ARRAY_SIZE(chart->series))
        if (series->means)
            json_array_append_new(all, series_json(chart, series));
    json_array_append_new(
        charts,
        OBJECT({"title", text_json(chart->title)}, {"series", all},
               {"has_legend", json_boolean(chart->series[1].name != NULL)},
               {"levels",
                json_pack("[oo]", level_json(chart, top, NULL), level_json(chart, top / 2, NULL))},
               {"limit", chart->limit > 0 ? level_json(chart, chart->limit, chart->limit_name)
                                          : json_null()},
               {"ticks", ticks_json(chart->axis)}, {"columns", columns_of(chart)},
               {"marks", marks_json(chart, json_array_size(charts) == 0)}));
}
