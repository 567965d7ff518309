// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever an id file holds, the ids that we take from it or add to it are there next time. */
#include "fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#include "ids/ids.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *path = xasprintf("%s/ids.%d", getenv("MACHINES"), getpid());
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    AUTO(diags_clear) struct diags diags = {0};
    struct ids *first, *second;

    REQUIRE(write(fd, data, size) == (ssize_t) size);
    first = ids_open(path, &diags);
    ids_assign(first, "hwcounters.e1880", true, false);
    if (ids_save(first) == 0) {
        second = ids_open(path, &diags);
        REQUIRE(second->count == first->count);
        ARRAY_FOREACH (id, first->all, first->count) {
            REQUIRE(ids_by_slot(first, (*id)->slot) == *id);
            REQUIRE(ids_by_name(second, (*id)->name)->slot == (*id)->slot);
        }
        ids_free(second);
    }
    ids_free(first);
    return 0;
}
