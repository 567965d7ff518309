// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever a site's rules say, a job is judged by all the shipped ones. */
#include "fuzz.h"

#include "findings/judge.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(diags_clear) struct diags diags = {0};
    AUTO(rules_clear) struct rules rules = rules_load("/nonexistent", &diags);
    json_auto_t *job = json_deep_copy(rules.blank_job);

    REQUIRE(diags.count == 0);
    rules_add(&rules, "site", (const char *) data, size, &diags);
    set_at(job, "elapsed", number_json(100));
    set_at(job, "memory/oom_kills", number_json(1));
    findings_add(&rules, job);
    REQUIRE(json_array_size(value_at(job, "findings")) >= 18);
    return 0;
}
