// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/describe.h"

#include <inttypes.h>
#include <sys/utsname.h>

static const char *const config_names[PERF_CONFIG_WORDS] = {"config", "config1", "config2",
                                                            "config3", "config4"};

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

static struct strings list_exclusions(const struct perf_event_attr *attr)
{
    const struct {
        bool is_excluded;
        const char *name;
    } modes[] = {
        {attr->exclude_user, "user"}, {attr->exclude_kernel, "kernel"},
        {attr->exclude_hv, "hv"},     {attr->exclude_idle, "idle"},
        {attr->exclude_host, "host"}, {attr->exclude_guest, "guest"},
    };
    struct strings names = {0};

    ARRAY_FOREACH (mode, modes, ARRAY_SIZE(modes))
        if (mode->is_excluded)
            strings_take(&names, xstrdup(mode->name));
    return names;
}

json_t *encoding_json(const struct encoding *encoding)
{
    const union perf_attr *attr = &encoding->attr;
    AUTO(strings_clear) struct strings excluded = list_exclusions(&attr->fields);
    json_t *object;

    if (encoding->kind == ENCODING_RAPL)
        return OBJECT({"rapl", text_json(rapl_name(encoding->rapl))});
    object = OBJECT({"pmu", text_json(encoding->pmu ? encoding->pmu->name : NULL)},
                    {"type", whole_json(attr->fields.type)});

    /* As text, since many readers of JSON keep only 53 bits of a number. */
    for (unsigned n = 0; n < PERF_CONFIG_WORDS; n++)
        json_object_set_new(object, config_names[n],
                            json_sprintf("0x%" PRIx64, perf_attr_config(attr, n)));
    json_object_set_new(object, "exclude", strings_json(&excluded));
    json_object_set_new(object, "pinned", json_boolean(attr->fields.pinned));
    return object;
}

char *encoding_text(const struct encoding *encoding)
{
    const union perf_attr *attr = &encoding->attr;
    AUTO(strings_clear) struct strings excluded = list_exclusions(&attr->fields);
    char *text;

    if (encoding->kind == ENCODING_RAPL)
        return xasprintf("RAPL's %s", rapl_name(encoding->rapl));
    text = xasprintf("type=%u", attr->fields.type);
    for (unsigned n = 0; n < PERF_CONFIG_WORDS; n++)
        if (n == 0 || perf_attr_config(attr, n) != 0)
            text_append(&text, " ", "%s=0x%" PRIx64, config_names[n], perf_attr_config(attr, n));
    ARRAY_FOREACH (mode, excluded.items, excluded.count)
        text_append(&text, mode == excluded.items ? " exclude=" : ",", "%s", *mode);
    if (attr->fields.pinned)
        text_append(&text, " ", "pinned");
    return text;
}
