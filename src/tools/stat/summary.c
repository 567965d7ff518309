// SPDX-License-Identifier: GPL-2.0-or-later
/* Statistics over the runs. */
#include "tools/stat/stat.h"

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

struct summary summarize(long double *values, size_t count)
{
    struct summary summary = {.error = relative_error(values, count)};

    array_sort(values, count, sizeof(*values), compare_values);
    summary.min = values[0];
    summary.max = values[count - 1];
    summary.median =
        figure_of(values[(count - 1) / 2] + (values[count / 2] - values[(count - 1) / 2]) / 2);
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
            count_at(experiment, interval ? interval : &experiment->runs[i], place, measure);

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
        values[i] = experiment->runs[i].time;
    return summarize(values, experiment->n_summarized);
}

/* The normal approximation, corrected for ties. */
double chance_of_difference(const long double *a, size_t n_a, const long double *b, size_t n_b)
{
    double n = (double) (n_a + n_b), excess = 0, ties = 0, variance;

    for (size_t i = 0, j = 0; i < n_a || j < n_b;) {
        long double value = fminl(i < n_a ? a[i] : INFINITY, j < n_b ? b[j] : INFINITY);
        size_t first = i + j, first_in_a = i;

        while (i < n_a && a[i] == value)
            i++;
        while (j < n_b && b[j] == value)
            j++;

        /* Each of a's adds its rank, less the mean rank. */
        excess += (double) (i - first_in_a) * ((double) (first + i + j) - n) / 2;
        ties += pow((double) (i + j - first), 3) - (double) (i + j - first);
    }
    variance = (double) n_a * (double) n_b / 12 * (n + 1 - ties / (n * (n - 1)));
    return excess == 0 ? 1 : erfc(fabs(excess) / sqrt(2 * variance));
}
