// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts the kernel's records in a perf.data, since perf script does not tell of throttling. */
#include "tools/record/record.h"

#include <sys/param.h>

#define MAGIC UINT64_C(0x32454c4946524550) /* PERFILE2, in this machine's byte order */

struct file_header {
    uint64_t magic, size, attr_size;
    struct {
        uint64_t offset, size;
    } attrs, data;
};

int64_t perf_data_count(FILE *in, struct profile *profile)
{
    int64_t n_samples = 0;
    struct perf_event_header header;
    struct file_header file;
    uint64_t body[UINT16_MAX / sizeof(uint64_t)] = {0}, lost_by_event = 0;

    if (fread(&file, sizeof(file), 1, in) != 1 || file.magic != MAGIC ||
        fseeko(in, (off_t) file.data.offset, SEEK_SET) < 0)
        return -EINVAL;
    for (uint64_t left = file.data.size; left > 0; left -= header.size) {
        if (fread(&header, sizeof(header), 1, in) != 1 || header.size < sizeof(header) ||
            header.size > left)
            return -EINVAL;
        if (header.size > sizeof(header) && fread(body, header.size - sizeof(header), 1, in) != 1)
            return -EINVAL;
        if (header.type == PERF_RECORD_SAMPLE)
            n_samples++;
        else if (header.type == PERF_RECORD_THROTTLE)
            profile->throttled++;
        else if (header.type == PERF_RECORD_LOST)
            profile->lost += body[1];
        else if (header.type == PERF_RECORD_LOST_SAMPLES)
            lost_by_event += body[0];
    }

    /* Since 6.1, perf ends with each event's own count of the same losses, and of the last ones. */
    profile->lost = MAX(profile->lost, lost_by_event);
    return n_samples;
}
