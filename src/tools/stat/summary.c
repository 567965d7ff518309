// SPDX-License-Identifier: GPL-2.0-or-later
/* Statistics over the runs. */
#include "tools/stat/experiment.h"

#include <string.h>

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const long double *) a, *(const long double *) b);
}

static double relative_error(const long double *values, size_t count)
{
    long double mean = 0, squares = 0;

    for (size_t i = 0; i < count; i++)
        mean += values[i] / count;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return count > 1 && mean != 0 ? (double) (sqrtl(squares / (count - 1) / count) / fabsl(mean))
                                  : 0;
}

struct summary summarize(const long double *values, size_t count)
{
    AUTO_FREE long double *sorted =
        memcpy(xcalloc(count, sizeof(*sorted)), values, count * sizeof(*sorted));
    struct summary summary = {.error = relative_error(values, count)};

    array_sort(sorted, count, sizeof(*sorted), compare_values);
    summary.min = sorted[0];
    summary.max = sorted[count - 1];
    summary.median =
        figure_of(sorted[(count - 1) / 2] + (sorted[count / 2] - sorted[(count - 1) / 2]) / 2);
    if (summary.max > summary.min)
        summary.spread = (double) ((summary.max - summary.min) / fabsl(summary.median.value));
    return summary;
}

struct summary summarize_measure(const struct experiment *experiment, const struct sheet *interval,
                                 const struct place *place, const struct measure *measure)
{
    size_t n_sheets = interval ? 1 : experiment->n_summarized;
    AUTO_FREE long double *values = xcalloc(n_sheets, sizeof(*values));
    struct summary summary;
    uint64_t running = 0;
    double duty = 1;

    for (size_t i = 0; i < n_sheets; i++) {
        const struct count *count =
            count_at(experiment, interval ? interval : &experiment->runs[i].sheet, place, measure);

        if (isnan(count->figure.value))
            return (struct summary){count->figure, NAN, NAN, NAN, .running = count->raw.running};
        values[i] = count->figure.value;
        duty = fmin(duty, count->figure.duty);
        running += count->raw.running / n_sheets;
    }
    summary = summarize(values, n_sheets);
    summary.median.duty = duty;
    summary.running = running;
    if (is_event(measure))
        summary.median.value = floorl(summary.median.value);
    return summary;
}

struct summary summarize_elapsed(const struct experiment *experiment)
{
    AUTO_FREE long double *values = xcalloc(experiment->n_summarized, sizeof(*values));

    for (size_t i = 0; i < experiment->n_summarized; i++)
        values[i] = experiment->runs[i].sheet.time;
    return summarize(values, experiment->n_summarized);
}

struct pooled_value {
    long double value;
    bool is_first;
};

/* The normal approximation, corrected for ties. */
double chance_of_difference(const long double *a, size_t n_a, const long double *b, size_t n_b)
{
    size_t count = n_a + n_b;
    AUTO_FREE struct pooled_value *all = xcalloc(count, sizeof(*all));
    double n = (double) count, excess = 0, ties = 0, variance;

    for (size_t i = 0; i < count; i++)
        all[i] = (struct pooled_value){i < n_a ? a[i] : b[i - n_a], i < n_a};
    array_sort(all, count, sizeof(*all), compare_values);
    for (size_t first = 0, end = 0; first < count; first = end) {
        double n_firsts = 0;

        for (; end < count && all[end].value == all[first].value; end++)
            if (all[end].is_first)
                n_firsts++;
        excess += n_firsts * ((double) (first + end) - n) / 2; /* Their rank, less the mean rank. */
        ties += pow((double) (end - first), 3) - (double) (end - first);
    }
    variance = (double) n_a * (double) n_b / 12 * (n + 1 - ties / (n * (n - 1)));
    return excess == 0 ? 1 : erfc(fabs(excess) / sqrt(2 * variance));
}
