// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/describe.h"

#include <inttypes.h>
#include <math.h>
#include <sys/utsname.h>

json_t *host_json(const struct host *host)
{
    struct utsname names = {0};

    uname(&names);
    return OBJECT({"name", text_json(names.nodename)}, {"kernel", text_json(names.release)},
                  {"architecture", text_json(names.machine)},
                  {"cpu_model", text_json(host->cpu.name)},
                  {"cpus", cpus_json(&host->topology.online)},
                  {"nmi_watchdog", json_boolean(host->is_watchdog_on)},
                  {"perf_event_paranoid", text_json(host->paranoid)});
}

json_t *encoding_json(const struct encoding *encoding)
{
    const union perf_attr *attr = &encoding->attr;
    AUTO(strings_clear) struct strings excluded = encoding_exclusions(encoding);
    json_t *object;

    if (encoding->kind == ENCODING_RAPL)
        return OBJECT({"rapl", text_json(rapl_name(encoding->rapl))});
    object = OBJECT({"pmu", text_json(encoding->pmu ? encoding->pmu->name : NULL)},
                    {"type", whole_json(attr->fields.type)});

    /* As text, since many readers of JSON keep only 53 bits of a number. */
    for (unsigned n = 0; n < PERF_CONFIG_WORDS; n++)
        json_object_set_new(object, encoding_config_names[n],
                            json_sprintf("0x%" PRIx64, perf_attr_config(attr, n)));
    json_object_set_new(object, "exclude", strings_json(&excluded));
    json_object_set_new(object, "pinned", json_boolean(attr->fields.pinned));
    return object;
}

void print_free_counters(struct printer *printer, long double count, bool is_forecast)
{
    if (count == 0)
        print_item(printer, "Free", TONE_BAD,
                   "warning: no general counter%s, so perf and PAPI count nothing without "
                   "perfalloc; count fewer events",
                   is_forecast ? " on some CPUs of this kind" : "");
    else if (!isnan(count))
        print_item(printer, "Free", TONE_PLAIN, "%s%.0Lf general counter%s, for profilers",
                   is_forecast ? "at least " : "", count, count == 1 ? "" : "s");
}
