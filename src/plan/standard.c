// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/standard.h"

#include <string.h>

#include "plan/derive.h"

__asm__(".pushsection .rodata\n"
        "standard_text: .incbin \"src/plan/standard.conf\"\n"
        ".byte 0\n"
        ".popsection");
extern const char standard_text[] __attribute__((visibility("hidden")));

void standard_add(struct plan *plan)
{
    AUTO(diags_clear) struct diags unheard = {0};
    struct config *config = config_parse(standard_text, strlen(standard_text), &unheard);

    ARRAY_FOREACH (section, config->sections, config->n_sections) {
        struct plan_derived *derived = derived_named(plan, section->names.items[0], 0);

        derived->is_package_wide = section->lines[0].placement == PLACE_PACKAGE;
        derived->is_per_cgroup |= !derived->is_package_wide;
        if (derived_is_built_in(derived))
            derive_section(plan, section, &unheard, derived);
    }
    config_free(config);
}
