// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/encoding.h"

#include <inttypes.h>
#include <string.h>

static const char *const config_names[PERF_CONFIG_WORDS] = {"config", "config1", "config2",
                                                            "config3", "config4"};

json_t *encoding_record(const struct event *event)
{
    union perf_attr attr = event->attr;
    const struct {
        bool is_excluded;
        const char *name;
    } modes[] = {
        {attr.fields.exclude_user, "user"}, {attr.fields.exclude_kernel, "kernel"},
        {attr.fields.exclude_hv, "hv"},     {attr.fields.exclude_idle, "idle"},
        {attr.fields.exclude_host, "host"}, {attr.fields.exclude_guest, "guest"},
    };
    json_t *record, *excluded;

    if (attr.fields.type == EVENT_TYPE_RAPL)
        return RECORD({"rapl", record_text(rapl_name((enum rapl_kind) attr.fields.config))});
    record = RECORD({"pmu", record_text(event->pmu ? event->pmu->name : NULL)},
                    {"type", record_whole(attr.fields.type)});

    /* As text, since many readers of JSON keep only 53 bits of a number. */
    for (unsigned n = 0; n < PERF_CONFIG_WORDS; n++)
        json_object_set_new(record, config_names[n],
                            json_sprintf("0x%" PRIx64, *perf_attr_config(&attr, n)));
    excluded = json_array();
    ARRAY_FOREACH (mode, modes, ARRAY_SIZE(modes))
        if (mode->is_excluded)
            json_array_append_new(excluded, json_string(mode->name));
    json_object_set_new(record, "exclude", excluded);
    json_object_set_new(record, "pinned", json_boolean(attr.fields.pinned));
    return record;
}

char *encoding_text(const json_t *encoding)
{
    AUTO_FREE char *excluded = NULL;
    char *text;

    if (is_set(encoding, "rapl"))
        return xasprintf("RAPL's %s", text_at(encoding, "rapl"));
    text = xasprintf("type=%.0f", number_at(encoding, "type"));
    ARRAY_FOREACH (name, config_names, PERF_CONFIG_WORDS)
        if (name == config_names || strcmp(text_at(encoding, *name), "0x0") != 0)
            text_append(&text, " ", "%s=%s", *name, text_at(encoding, *name));
    RECORD_FOREACH (mode, encoding, "exclude")
        text_append(&excluded, ",", "%s", json_string_value(mode));
    if (excluded)
        text_append(&text, " ", "exclude=%s", excluded);
    if (is_set(encoding, "pinned"))
        text_append(&text, " ", "pinned");
    return text;
}
