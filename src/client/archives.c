// SPDX-License-Identifier: GPL-2.0-or-later
#include "client/archives.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/diag.h"
#include "client/reader.h"

static bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A logger that has written nothing for so many seconds has probably stopped. */
#define LONGEST_SILENCE 3600

/* What an archive has from its folder. */
struct folder {
    const char *path;
    char *name;
    mode_t readers;
    gid_t group;
    struct strings files; /* With NAME.2 before NAME.10. */
};

static void folder_clear(struct folder *folder)
{
    free(folder->name);
    strings_clear(&folder->files);
}

/* Who can reach the files in it, through every folder above. */
static mode_t find_readers(const char *real_path, gid_t *ret_group)
{
    AUTO_FREE char *path = xstrdup(real_path);
    mode_t readers = S_IRGRP | S_IROTH;
    struct stat status;

    for (char *slash = path; slash && stat(path, &status) == 0;) {
        if (!(status.st_mode & S_IXOTH)) {
            bool is_same = (readers & S_IROTH) || *ret_group == status.st_gid;

            readers &= is_same && (status.st_mode & S_IXGRP) ? S_IRGRP : 0;
            *ret_group = status.st_gid;
        }
        slash = strrchr(path, '/');
        *(slash ? slash : path) = '\0';
    }
    return readers;
}

static int folder_read(const char *path, struct folder *ret)
{
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_FREE struct dirent **entries = NULL;
    int count;

    *ret = (struct folder){path, xstrdup(real ? basename(real) : path)};
    ret->readers = find_readers(real ? real : path, &ret->group);
    count = scandir(path, &entries, NULL, versionsort);
    ARRAY_FOREACH (entry, entries, count) {
        strings_take(&ret->files, xstrdup((*entry)->d_name));
        free(*entry);
    }
    return count < 0 ? -errno : 0;
}

static struct archive *add_entry(struct archives *archives, const char *path,
                                 const struct folder *folder)
{
    struct archive *archive = ARRAY_APPEND(archives->items, archives->count);

    *archive = (struct archive){xstrdup(path), xstrdup(folder->name), .readers = folder->readers,
                                .group = folder->group, .end = INFINITY};
    return archive;
}

/* Every .xz file ends with these two letters. */
static bool is_cut_xz(const char *path, off_t size)
{
    AUTO_CLOSE int fd =
        text_equal(strrchr(path, '.'), ".xz") ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char end[3] = "";

    return fd >= 0 && (pread(fd, end, 2, size - 2) != 2 || strcmp(end, "YZ") != 0);
}

/* Whether it is .0, .index or .meta, as it stands or with a compressor's ending. */
static bool is_ending(const char *ending)
{
    size_t length = strspn(ending + 1, DIGITS);
    const char *rest;

    if (length == 0 && (strncmp(ending, ".meta", 5) == 0 || strncmp(ending, ".index", 6) == 0))
        length = strlen(ending[1] == 'm' ? "meta" : "index");
    rest = ending + 1 + length;
    return length > 0 &&
           (*rest == '\0' || (fnmatch(".[a-zZ]*", rest, 0) == 0 && !strchr(rest + 1, '.') &&
                              text_made_of(rest + 1, "Zabcdefghijklmnopqrstuvwxyz" DIGITS)));
}

/* The length of NAME in NAME.0, NAME.index or NAME.meta.xz; or 0 if it is no archive's file. */
static size_t name_length(const char *file)
{
    const char *dot = file + strlen(file);

    /* The part's own ending is the last, or comes before that of a compressor. */
    for (int tries = 0; tries < 2 && (dot = memrchr(file, '.', (size_t) (dot - file))); tries++)
        if (is_ending(dot))
            return (size_t) (dot - file);
    return 0;
}

/* The volume that the index's last entry is in, or 0. Version 3 has wider entries than 2. */
static unsigned long last_volume(const char *archive)
{
    AUTO_FREE char *path = xasprintf("%s.index", archive);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = lseek(fd, 0, SEEK_END), entry;
    uint32_t label[2], volume; /* The label's length, and a word that ends with the version. */

    if (pread(fd, label, sizeof(label), 0) != sizeof(label))
        return 0;
    entry = (ntohl(label[1]) & 0xff) == 2 ? 20 : 32;
    if (size <= ntohl(label[0]) || (size - ntohl(label[0])) % entry != 0 ||
        pread(fd, &volume, sizeof(volume), size - (entry == 20 ? 12 : 20)) != sizeof(volume))
        return 0;
    return ntohl(volume);
}

static void take_status(struct archive *archive, const struct stat *status)
{
    archive->written_at = fmax(archive->written_at, (double) status->st_mtime + 1);
    archive->size += (uint64_t) status->st_size;
    archive->signature = 31 * archive->signature + (uint64_t) status->st_size +
                         ((uint64_t) status->st_ctime << 30) + (uint64_t) status->st_ctim.tv_nsec;
    if (!(status->st_mode & S_IROTH)) {
        bool is_same = (archive->readers & S_IROTH) || archive->group == status->st_gid;

        archive->readers &= is_same ? status->st_mode & S_IRGRP : 0;
        archive->group = status->st_gid;
    }
}

/* PCP passes over a volume that it cannot open without a word. */
static void add_archive(struct archives *archives, const char *path, const struct folder *folder)
{
    struct archive *archive = add_entry(archives, path, folder);
    const char *name = basename(archive->path);
    unsigned long next = 0;

    ARRAY_FOREACH (file, folder->files.items, folder->files.count) {
        const char *ending = strncmp(*file, name, strlen(name)) == 0 ? *file + strlen(name) : NULL;
        AUTO_FREE char *part = ending ? xasprintf("%s%s", path, ending) : NULL;
        struct stat status;

        /* NAME.00.10.0 is a volume of another archive, NAME.00.10. */
        if (!ending || *file + name_length(*file) != ending || stat(part, &status) < 0)
            continue;
        take_status(archive, &status);
        if (archive->fault || strspn(ending + 1, DIGITS) == 0)
            continue;
        if (strtoul(ending + 1, NULL, 10) > next)
            archive->fault = xasprintf("the archive %s lacks its volume %lu", path, next);
        else if (access(part, R_OK) < 0)
            archive->fault = xasprintf("cannot read %s: %m", part);
        else if (status.st_size == 0 || is_cut_xz(part, status.st_size))
            archive->fault = xasprintf("%s is cut off", part);
        next = strtoul(ending + 1, NULL, 10) + 1;
    }
    if (!archive->fault && next > 0 && last_volume(path) >= next)
        archive->fault = xasprintf("the archive %s lacks its volume %lu", path, next);
}

/* Adds the folder's archives, and those of its folders down to that depth. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth bounds it. */
static void add_folder(struct archives *archives, const char *path, int depth)
{
    AUTO(strings_clear) struct strings names = {0};
    AUTO(folder_clear) struct folder folder;
    int r = folder_read(path, &folder);

    /* Nothing tells what a folder that cannot be read holds, so it may be of any time. */
    if (r < 0) {
        struct archive *archive = add_entry(archives, path, &folder);

        archive->fault = xasprintf("cannot read the folder %s: %s", path, strerror(-r));
        archive->written_at = strcmp(folder.name, "lost+found") == 0 ? NAN : INFINITY;
    }
    ARRAY_FOREACH (file, folder.files.items, folder.files.count) {
        AUTO_FREE char *inner = xasprintf("%s/%s", path, *file);
        AUTO_FREE char *name = xstrndup(inner, name_length(inner));
        const char *ending = inner + strlen(name);

        if ((*file)[0] == '.')
            continue;
        if (depth > 0 && is_folder(inner))
            add_folder(archives, inner, depth - 1);
        else if (text_after(ending, ".meta") || text_after(ending, ".index"))
            strings_find_or_add(&names, name);
    }
    ARRAY_FOREACH (name, names.items, names.count)
        add_archive(archives, *name, &folder);
}

void archives_list(struct archives *archives, const char *place)
{
    bool is_part = access(place, F_OK) == 0 && name_length(place) > 0;
    AUTO_FREE char *name = xstrndup(place, is_part ? name_length(place) : strlen(place));
    const char *slash = strrchr(name, '/');
    AUTO_FREE char *around = slash ? xstrndup(name, (size_t) (slash - name) + 1) : xstrdup(".");
    AUTO(folder_clear) struct folder folder = {0};

    if (is_folder(place)) {
        add_folder(archives, place, 1);
        return;
    }
    folder_read(around, &folder);
    add_archive(archives, name, &folder);
}

/*
 * A logger names an instance before it writes its values. So a reader that is opened after this
 * has every name that the records up to `end` need.
 */
void archive_open(struct archive *archive)
{
    AUTO(reader_close) struct reader reader = {0};

    if (!isfinite(archive->written_at))
        return;
    archive->can_be_read = reader_open(&reader, archive->path, NULL, &archive->fault) == 0;
    archive->start = reader.start;
    if (archive->can_be_read && archive->written_at > clock_date(clock_now()) - LONGEST_SILENCE)
        archive->end = reader_find_end(&reader);
}

static int add_place(struct archives *archives, const char *path, char **why)
{
    size_t first = archives->count;
    bool has_any = false;

    archives_list(archives, path);
    for (size_t i = first; i < archives->count; i++) {
        archive_open(&archives->items[i]);
        has_any |= archives->items[i].can_be_read;
    }
    if (has_any)
        return 0;
    if (!is_folder(path))
        return fail(why, -EINVAL, "%s", archives->items[first].fault);
    return fail(why, -ENOENT, "the folder %s has no archive that can be read%s%s", path,
                archives->count > first ? "; " : "",
                archives->count > first ? archives->items[first].fault : "");
}

static int compare_starts(const void *a, const void *b)
{
    const struct archive *one = a, *other = b;

    return one->start != other->start ? COMPARE(one->start, other->start)
                                      : strverscmp(one->path, other->path);
}

void archives_sort(struct archive *items, size_t count)
{
    array_sort(items, count, sizeof(*items), compare_starts);
}

int archives_find(const char *list, struct archives *archives, char **why)
{
    AUTO(strings_clear) struct strings places = strings_split(list, ",");

    if (places.count == 0)
        return fail(why, -EINVAL, "the name of the archive is empty");
    ARRAY_FOREACH (place, places.items, places.count) {
        int r = add_place(archives, *place, why);

        if (r < 0)
            return r;
    }
    archives_sort(archives->items, archives->count);
    return 0;
}

void archives_clear(struct archives *archives)
{
    ARRAY_FOREACH (archive, archives->items, archives->count) {
        free(archive->path);
        free(archive->folder);
        free(archive->fault);
    }
    free(archives->items);
    *archives = (struct archives){0};
}
