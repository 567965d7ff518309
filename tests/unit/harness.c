// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness.h"

void check_holds(const char *text, const char *part, const char *file, int at)
{
    if (!text || !strstr(text, part))
        _assert_string_equal(text ? text : "(null)", part, file, at);
}

void check_cpus(const struct cpuset *set, const char *expected, const char *file, int at)
{
    AUTO_FREE char *text = cpuset_format(set);

    _assert_string_equal(text, expected, file, at);
}

void check_said(const struct diags *diags, enum severity severity, unsigned line, const char *part,
                const char *file, int at)
{
    AUTO_FREE char *said = NULL;

    ARRAY_FOREACH (diag, diags->items, diags->count)
        if (diag->severity == severity && diag->line == line)
            text_append(&said, " / ", "%s", diag->text);
    check_holds(said, part, file, at);
}

struct scene *scene_new(const char *machine, const char *text)
{
    struct scene *scene = xcalloc(1, sizeof(*scene));
    struct config *config = config_parse(text, strlen(text), &scene->diags);

    assert_non_null(getenv("MACHINES"));
    scene->root.prefix = xasprintf("%s/%s", getenv("MACHINES"), machine);
    scene->host = host_scan(&scene->root);
    scene->plan = plan_build(config, scene->host, NAMES_STRICT, &scene->diags);
    config_free(config);
    return scene;
}

void scene_free(struct scene **scene)
{
    plan_free((*scene)->plan);
    host_free((*scene)->host);
    diags_clear(&(*scene)->diags);
    free((char *) (*scene)->root.prefix);
    free(*scene);
}

void apply(struct counter_set *set, struct scene *scene)
{
    counter_set_begin(set, scene->plan);
    while (!counter_set_advance(set, 0, &scene->diags))
        continue;
}

const struct plan_event *planned(const struct scene *scene, const char *name)
{
    const struct plan_event *event = map_get(&scene->plan->by_name, name);

    assert_string_equal(event ? event->name : "(not planned)", name);
    return event;
}

size_t count_own_derived(const struct scene *scene)
{
    size_t count = 0;

    ARRAY_FOREACH (derived, scene->plan->derived, scene->plan->n_derived)
        count += !derived_is_built_in(derived);
    return count;
}
