// SPDX-License-Identifier: GPL-2.0-or-later
/* What perf script does not tell of a perf.data: its losses, its throttling and its counters. */
#include "tools/record/record.h"

#include <inttypes.h>
#include <sys/param.h>

#define MAGIC UINT64_C(0x32454c4946524550) /* PERFILE2, in this machine's byte order */

struct file_part {
    uint64_t offset, size;
};

struct file_header {
    uint64_t magic, size, attr_size;
    struct file_part attrs, data;
};

static bool read_at(FILE *in, uint64_t offset, void *ret, size_t size)
{
    return fseeko(in, (off_t) offset, SEEK_SET) == 0 && fread(ret, size, 1, in) == 1;
}

/* Each event's attributes end with the place of its ids. A dummy event is perf's own. */
size_t perf_data_ids(FILE *in, struct map *ids)
{
    struct file_header file;
    size_t count = 0;

    if (!read_at(in, 0, &file, sizeof(file)) || file.magic != MAGIC || file.attr_size == 0)
        return 0;
    for (uint64_t i = 0; i < file.attrs.size / file.attr_size; i++) {
        uint64_t at = file.attrs.offset + i * file.attr_size, id;
        struct perf_event_attr attr;
        struct file_part list;

        if (!read_at(in, at, &attr, PERF_ATTR_SIZE_VER0) ||
            !read_at(in, at + file.attr_size - sizeof(list), &list, sizeof(list)))
            break;
        if (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY)
            continue;
        for (at = 0; at < list.size && read_at(in, list.offset + at, &id, sizeof(id));
             at += sizeof(id))
            count += map_mark(ids, "%" PRIu64, id);
    }
    return count;
}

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
