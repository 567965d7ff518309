// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/standard.h"

#include <string.h>

#include "plan/derive.h"

__asm__(".pushsection .rodata\n"
        "standard_text: .incbin \"src/plan/standard.conf\"\n"
        ".byte 0\n"
        ".popsection");
extern const char standard_text[] __attribute__((visibility("hidden")));

static size_t count_cpus(const struct plan_alternative *alternative)
{
    size_t count = 0;

    ARRAY_FOREACH (member, alternative->members, alternative->n_members)
        count += cpuset_count(&member->event->cpus);
    return alternative->flaw ? 0 : count;
}

/* They all count the same thing, so the one that counts it on the most CPUs is the best. */
static void put_widest_first(struct plan_derived *derived)
{
    struct plan_alternative *first = derived->alternatives;

    ARRAY_FOREACH (alternative, derived->alternatives, derived->n_alternatives) {
        struct plan_alternative other = *alternative;

        if (count_cpus(&other) > count_cpus(first)) {
            *alternative = *first;
            *first = other;
        }
    }
}

static const struct plan_event *filling_of(struct plan *plan, const char *name)
{
    const struct plan_derived *derived = derived_named(plan, name, 0);

    return derived_is_built_in(derived) && !derived->alternatives->flaw
               ? derived->alternatives->members->event
               : NULL;
}

static void check_ratio(struct plan *plan, const char *over, const char *under, struct diags *diags)
{
    const struct plan_event *a = filling_of(plan, over), *b = filling_of(plan, under);

    if (a && b && a->event.attr.fields.exclude_guest != b->event.attr.fields.exclude_guest)
        diag_add(diags, DIAG_WARNING, b->line,
                 "only one of %s and %s counts guests, so on a hypervisor their ratio is wrong; "
                 "spell the two in the same way",
                 a->event.spelling, b->event.spelling);
}

void standard_add(struct plan *plan, struct diags *diags)
{
    AUTO(diags_clear) struct diags unheard = {0};
    struct config *config = config_parse(standard_text, strlen(standard_text), &unheard);

    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        struct plan_derived *derived = derived_named(plan, section->names.items[0], 0);

        derived->is_package_wide = section->lines[0].placement == PLACE_PACKAGE;
        derived->is_per_cgroup |= !derived->is_package_wide;
        if (!derived_is_built_in(derived))
            continue;
        derive_section(plan, section, &unheard, derived);
        put_widest_first(derived);
    }
    check_ratio(plan, "instructions", "cycles", diags);
    check_ratio(plan, "cache_misses", "cache_references", diags);
    check_ratio(plan, "branch_misses", "branches", diags);
    config_free(config);
}
