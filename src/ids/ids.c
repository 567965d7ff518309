// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The file is a header line and then a line for each name:
 *
 *     SLOT every|some counter|gauge NAME CHECKSUM
 *
 * A line that a crash cut short fails its checksum, and its name had not been served yet.
 */
#include "ids/ids.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define MAGIC "perfevent-ids "
#define HEADER MAGIC "1"

enum {
    MAX_FILE = 256 << 20,
    MAX_IDS = ID_SLOTS / 2, /* Keeps the search for a free slot short. */
};

/*
 * A release that knows no formulas takes theirs for derived events, and so keeps their slots free.
 * No derived event's name starts with a dot.
 */
const char *const family_prefixes[N_FAMILIES] = {"hwcounters.", "derived.", "cgroup.hwcounters.",
                                                 "cgroup.derived.", "derived.."};

static enum family family_of(const char *name)
{
    for (enum family family = N_FAMILIES; family-- > 0;)
        if (text_after(name, family_prefixes[family]))
            return family;
    return N_FAMILIES;
}

static struct id **bucket_for(const struct ids *ids, uint32_t slot)
{
    size_t i = slot & (ids->n_buckets - 1);

    while (ids->by_slot[i] && ids->by_slot[i]->slot != slot)
        i = (i + 1) & (ids->n_buckets - 1);
    return &ids->by_slot[i];
}

static void make_buckets(struct ids *ids, size_t n_buckets)
{
    free(ids->by_slot);
    ids->by_slot = xcalloc(n_buckets, sizeof(*ids->by_slot));
    ids->n_buckets = n_buckets;
    ARRAY_FOREACH (id, ids->all, ids->count)
        *bucket_for(ids, (*id)->slot) = *id;
}

const struct id *ids_by_slot(const struct ids *ids, uint32_t slot)
{
    return *bucket_for(ids, slot);
}

struct id *ids_by_name(const struct ids *ids, const char *name)
{
    return map_get(&ids->by_name, name);
}

struct id *ids_in_family(const struct ids *ids, enum family family, const char *short_name)
{
    AUTO_FREE char *name = xasprintf("%s%s", family_prefixes[family], short_name);

    return ids_by_name(ids, name);
}

/* A cluster's first slot holds items 0 and 1, which are the ones that PCP's own agent uses. */
static bool is_free(const struct ids *ids, uint64_t slot)
{
    return slot < ID_SLOTS && slot / ID_SLOTS_PER_CLUSTER >= ID_FIXED_CLUSTERS &&
           slot % ID_SLOTS_PER_CLUSTER != 0 && !ids_by_slot(ids, (uint32_t) slot);
}

static struct id *add(struct ids *ids, uint32_t slot, const char *name, bool on_every_cpu,
                      bool is_gauge)
{
    struct id *id = xcalloc(1, sizeof(*id) + strlen(name) + 1);

    id->index = (uint32_t) ids->count;
    id->slot = slot;
    id->family = family_of(name);
    id->on_every_cpu = on_every_cpu;
    id->is_gauge = is_gauge;
    memcpy(id->name, name, strlen(name) + 1);
    *ARRAY_APPEND(ids->all, ids->count) = id;
    map_add(&ids->by_name, id->name, id);
    *bucket_for(ids, slot) = id;
    if (ids->count > ids->n_buckets / 2)
        make_buckets(ids, ids->n_buckets * 2);
    return id;
}

size_t ids_room(const struct ids *ids)
{
    return MAX_IDS - ids->count;
}

struct id *ids_assign(struct ids *ids, const char *name, bool on_every_cpu, bool is_gauge)
{
    struct id *known = ids_by_name(ids, name);
    uint32_t slot = text_hash(name) % ID_SLOTS;

    if (known || ids->count >= MAX_IDS)
        return known;
    while (!is_free(ids, slot))
        slot = (slot + 1) % ID_SLOTS;
    return add(ids, slot, name, on_every_cpu, is_gauge);
}

static char *format_record(uint64_t slot, bool on_every_cpu, bool is_gauge, const char *name)
{
    AUTO_FREE char *fields =
        xasprintf("%llu %s %s %s", (unsigned long long) slot, on_every_cpu ? "every" : "some",
                  is_gauge ? "gauge" : "counter", name);

    return xasprintf("%s %08x", fields, text_hash(fields));
}

/* A line is sound if it is just what we would write for the fields that it holds. */
static int load_record(struct ids *ids, const char *line)
{
    AUTO_FREE char *copy = xstrdup(line);
    AUTO_FREE char *expected = NULL;
    char *rest = copy;
    const char *number = strsep(&rest, " ");
    const char *cpus = strsep(&rest, " ");
    const char *semantics = strsep(&rest, " ");
    const char *name = strsep(&rest, " ");
    bool on_every_cpu, is_gauge;
    uint64_t slot;

    if (!rest || parse_u64(number, &slot) < 0)
        return -EBADMSG;
    on_every_cpu = strcmp(cpus, "every") == 0;
    is_gauge = strcmp(semantics, "gauge") == 0;
    expected = format_record(slot, on_every_cpu, is_gauge, name);
    if (strcmp(line, expected) != 0 || family_of(name) == N_FAMILIES)
        return -EBADMSG;

    if (ids_by_name(ids, name))
        return ids_by_name(ids, name)->slot == slot ? 0 : -EEXIST;
    if (!is_free(ids, slot) || ids->count >= MAX_IDS)
        return -EEXIST;
    add(ids, (uint32_t) slot, name, on_every_cpu, is_gauge);
    return 0;
}

static bool is_later_header(const char *line)
{
    const char *number = text_after(line, MAGIC);
    uint64_t version;

    return number && parse_u64(number, &version) == 0 && version > 1;
}

static int load_lines(struct ids *ids, char *bytes, size_t length, struct diags *diags)
{
    unsigned number = 0, first_damaged = 0, n_damaged = 0;

    /* A crash can leave a block of NULs, with sound lines after it. */
    for (size_t i = 0; i < length; i++)
        if (bytes[i] == '\0')
            bytes[i] = '\n';
    ids->ends_in_mid_line = length > 0 && bytes[length - 1] != '\n';

    for (const char *line; (line = strsep(&bytes, "\n"));) {
        if (++number == 1 && is_later_header(line))
            return -EPROTONOSUPPORT;
        if (strcmp(line, HEADER) == 0)
            ids->has_header = true;
        else if (line[0] != '\0' && load_record(ids, line) < 0 && n_damaged++ == 0)
            first_damaged = number;
    }
    if (n_damaged > 0)
        diag_add(diags, DIAG_WARNING, (struct origin){ids->path, first_damaged},
                 "this line and %u more are damaged; they are left as they are, the other names "
                 "keep their numbers, and a lost name gets the number that its hash gives",
                 n_damaged - 1);
    return 0;
}

/* The directory belongs to the user pcp, who must not be able to aim root's writes elsewhere. */
static int open_plain_file(const char *path, int flags)
{
    AUTO_CLOSE int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0644);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1)
        return -EMLINK;
    if (geteuid() == 0 && status.st_uid != 0 && (flags & O_WRONLY) && fchown(fd, 0, 0) < 0)
        return -errno;
    return take_fd(&fd);
}

static int open_for_writing(struct ids *ids)
{
    if (ids->error < 0)
        return ids->error;
    if (ids->fd < 0)
        ids->fd = open_plain_file(ids->path, O_WRONLY | O_APPEND | O_CREAT);
    return ids->fd < 0 ? take_fd(&ids->fd) : 0;
}

struct ids *ids_read(const char *path, struct diags *diags)
{
    struct ids *ids = xcalloc(1, sizeof(*ids));
    AUTO_CLOSE int fd = open_plain_file(path, O_RDONLY);
    AUTO_FREE char *bytes = NULL;
    size_t length = 0;
    int r;

    ids->path = xstrdup(path);
    ids->fd = -1;
    make_buckets(ids, 64);
    r = fd < 0 ? fd : file_read_fd(fd, MAX_FILE, &bytes, &length);
    if (r == 0)
        r = load_lines(ids, bytes, length, diags);
    ids->n_saved = ids->count;

    if (r == -EPROTONOSUPPORT)
        diag_add(diags, DIAG_ERROR, (struct origin){ids->path, 1},
                 "a later release wrote this file; upgrade the agent");
    else if (r < 0 && r != -ENOENT)
        diag_add(
            diags, DIAG_ERROR, (struct origin){ids->path}, "cannot read the saved metric ids: %s",
            r == -EMLINK || r == -ELOOP ? "it must be a plain file, not a link" : strerror(-r));

    /* Appending to what we could not read might give one number to two names. */
    ids->error = r == -ENOENT ? 0 : r;
    return ids;
}

struct ids *ids_open(const char *path, struct diags *diags)
{
    struct ids *ids = ids_read(path, diags);

    open_for_writing(ids);
    return ids;
}

/* A new file survives a crash only once its directory is on the disk too. */
static int sync_directory(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_CLOSE int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd < 0 || fsync(fd) < 0 ? -errno : 0;
}

static char *format_unsaved(const struct ids *ids)
{
    char *text = NULL;
    size_t length;
    FILE *stream = xopen_memstream(&text, &length);

    fprintf(stream, "%s%s", ids->ends_in_mid_line ? "\n" : "", ids->has_header ? "" : HEADER "\n");
    for (size_t i = ids->n_saved; i < ids->count; i++) {
        const struct id *id = ids->all[i];
        AUTO_FREE char *record = format_record(id->slot, id->on_every_cpu, id->is_gauge, id->name);

        fprintf(stream, "%s\n", record);
    }
    xclose_memstream(stream);
    return text;
}

/* All or, as far as the file system allows, nothing. */
static int append_unsaved(struct ids *ids)
{
    AUTO_FREE char *text = format_unsaved(ids);
    off_t size_before = lseek(ids->fd, 0, SEEK_END);
    int error;

    if (dprintf(ids->fd, "%s", text) >= 0 && fdatasync(ids->fd) == 0)
        return 0;
    error = -errno;
    if (ftruncate(ids->fd, size_before) < 0)
        ids->ends_in_mid_line = true;
    return error;
}

int ids_save(struct ids *ids)
{
    int r;

    if (ids->n_saved == ids->count)
        return 0;
    r = open_for_writing(ids);
    if (r == 0)
        r = append_unsaved(ids);
    if (r < 0)
        return r;

    ids->ends_in_mid_line = false;
    ids->n_saved = ids->count;
    if (ids->has_header)
        return 0;
    ids->has_header = true;
    return sync_directory(ids->path);
}

void ids_free(struct ids *ids)
{
    if (!ids)
        return;
    map_clear(&ids->by_name);
    ARRAY_FOREACH (id, ids->all, ids->count)
        free(*id);
    free(ids->by_slot);
    free(ids->all);
    close_fd(&ids->fd);
    free(ids->path);
    free(ids);
}
