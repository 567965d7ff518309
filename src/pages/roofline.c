// SPDX-License-Identifier: GPL-2.0-or-later
/* A job's arithmetic against its memory traffic, on two logarithmic axes. */
#include <math.h>

#include "pages/parts.h"

/* The powers of ten at an axis's ends. */
struct decades {
    double first, last;
};

/* In per cent. */
static double place(struct decades axis, double value)
{
    return 100 * (log10(value) - axis.first) / (axis.last - axis.first);
}

static json_t *decades_json(struct decades axis, const char *unit)
{
    int count = (int) (axis.last - axis.first), stride = 1 + count / 7;
    json_t *ticks = json_array();

    for (int i = 1; i < count; i += stride) {
        double value = pow(10, axis.first + i);

        json_array_append_new(
            ticks, OBJECT({"x", number_json(place(axis, value))},
                          {"y", number_json(100 - place(axis, value))},
                          {"label",
                           text_json(NUMBER_IN(value, unit ? STYLE_SCALED : STYLE_SHORT, unit))}));
    }
    return ticks;
}

json_t *roofline_json(const json_t *job)
{
    json_t *model = json_deep_copy(value_at(job, "roofline"));
    double intensity = real_at(model, "intensity"), flops = real_at(model, "flops");
    double peak = real_at(model, "peak_flops");
    double bandwidth = real_at(model, "peak_bandwidth"), ridge = peak / bandwidth;
    struct decades across = {floor(log10(fmin(intensity, ridge)) - 1),
                             ceil(log10(fmax(intensity, ridge)) + 0.7)};
    double foot = bandwidth * pow(10, across.first);
    struct decades up = {floor(log10(fmin(flops, foot)) - 0.2),
                         ceil(log10(fmax(flops, peak)) + 0.2)};

    if (!(intensity > 0 && flops > 0 && ridge > 0 && isfinite(ridge))) {
        json_decref(model);
        return json_null();
    }
    json_object_update_new(model, OBJECT({"across", decades_json(across, NULL)},
                                         {"up", decades_json(up, "FLOP/s")},
                                         {"job_x", number_json(place(across, intensity))},
                                         {"job_y", number_json(100 - place(up, flops))},
                                         {"foot_y", number_json(100 - place(up, foot))},
                                         {"ridge_x", number_json(place(across, ridge))},
                                         {"ridge_y", number_json(100 - place(up, peak))}));
    return model;
}
