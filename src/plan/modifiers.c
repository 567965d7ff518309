// SPDX-License-Identifier: GPL-2.0-or-later
#include "plan/modifiers.h"

#include <string.h>

/* The rules are perf's, down to its counting guests under a bare k, h or D. */
void modifiers_apply(const char *letters, struct perf_event_attr *attr)
{
    bool has_level = attr->exclude_user || attr->exclude_kernel;

    if (letters[0] == '\0')
        return;

    /* Letters add to a level that is chosen already, as by libpfm4's own :k. */
    if (!has_level) {
        bool chooses = strpbrk(letters, "ukh") != NULL;

        attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = chooses;
        attr->exclude_guest &= strchr(letters, 'u') != NULL;
    }
    attr->exclude_user &= !strchr(letters, 'u');
    attr->exclude_kernel &= !strchr(letters, 'k');
    attr->exclude_hv &= !strchr(letters, 'h');
    if (strpbrk(letters, "GH")) {
        attr->exclude_guest = !strchr(letters, 'G');
        attr->exclude_host = !strchr(letters, 'H');
    }
    attr->pinned |= strchr(letters, 'D') != NULL;
}
