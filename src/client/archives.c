// SPDX-License-Identifier: GPL-2.0-or-later
#include "client/archives.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <math.h>
#include <sys/stat.h>

#include "base/diag.h"
#include "client/reader.h"

static bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct archive *add_entry(struct archives *archives, const char *path, const char *folder)
{
    AUTO_FREE char *real = realpath(folder, NULL);
    struct archive *archive = ARRAY_APPEND(archives->items, archives->count);

    archive->path = xstrdup(path);
    archive->folder = xstrdup(real ? basename(real) : folder);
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

/* The length of NAME in NAME.0, NAME.index or NAME.meta.xz; or 0 if it is no archive's file. */
static size_t name_length(const char *file)
{
    const char *dot = file + strlen(file);

    /* The part's own ending is the last, or comes before that of a compressor. */
    for (int tries = 0; tries < 2 && (dot = memrchr(file, '.', (size_t) (dot - file))); tries++)
        if (fnmatch(".@(+([0-9])|meta|index)?(.[a-zZ]*([a-z0-9]))", dot, FNM_EXTMATCH) == 0)
            return (size_t) (dot - file);
    return 0;
}

/* The files NAME.*, with NAME.2 before NAME.10. */
static glob_t list_files(const char *archive)
{
    AUTO_FREE char *pattern = xstrdup("");
    glob_t files = {0};

    for (const char *c = archive; *c != '\0'; c++)
        text_append(&pattern, "", "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    text_append(&pattern, "", ".*");
    glob(pattern, GLOB_NOSORT, NULL, &files);
    array_sort(files.gl_pathv, files.gl_pathc, sizeof(char *), compare_versions);
    return files;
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

/* PCP passes over a volume that it cannot open without a word. */
static void check_volumes(struct archive *archive)
{
    AUTO(globfree) glob_t files = list_files(archive->path);
    unsigned long next = 0;

    ARRAY_FOREACH (file, files.gl_pathv, files.gl_pathc) {
        const char *ending = *file + name_length(*file) + 1;
        unsigned long volume = strtoul(ending, NULL, 10);
        struct stat status;

        /* NAME.00.10.0 is a volume of another archive, NAME.00.10. */
        if (name_length(*file) != strlen(archive->path) || stat(*file, &status) < 0)
            continue;
        archive->written_at = fmax(archive->written_at, (double) status.st_mtime + 1);
        if (archive->fault || strspn(ending, DIGITS) == 0)
            continue;
        if (volume > next)
            archive->fault = xasprintf("the archive %s lacks its volume %lu", archive->path, next);
        else if (access(*file, R_OK) < 0)
            archive->fault = xasprintf("cannot read %s: %m", *file);
        else if (status.st_size == 0 || is_cut_xz(*file, status.st_size))
            archive->fault = xasprintf("%s is cut off", *file);
        next = volume + 1;
    }
    if (!archive->fault && next > 0 && last_volume(archive->path) >= next)
        archive->fault = xasprintf("the archive %s lacks its volume %lu", archive->path, next);
}

static const struct archive *add_archive(struct archives *archives, const char *path)
{
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *folder = slash ? xstrndup(path, (size_t) (slash - path) + 1) : xstrdup(".");
    struct archive *archive = add_entry(archives, path, folder);
    AUTO(reader_close) struct reader reader;

    archive->can_be_read = reader_open(&reader, path, NULL, &archive->fault) == 0;
    archive->start = reader.start;
    check_volumes(archive);
    return archive;
}

/* Nothing tells what a folder that cannot be read holds, so it may be of any time. */
static void add_unreadable(struct archives *archives, const char *folder)
{
    char *fault = xasprintf("cannot read the folder %s: %m", folder);
    struct archive *archive = add_entry(archives, folder, folder);

    archive->fault = fault;
    archive->written_at = strcmp(archive->folder, "lost+found") == 0 ? NAN : INFINITY;
}

/* Adds the folder's archives, and those of its folders down to that depth. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth bounds it. */
static void add_folder(struct archives *archives, const char *folder, int depth)
{
    AUTO(strings_clear) struct strings names = {0};
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);

    if (count < 0)
        add_unreadable(archives, folder);
    ARRAY_FOREACH (entry, entries, count) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, (*entry)->d_name);
        AUTO_FREE char *name = xstrndup(path, name_length(path));
        bool is_hidden = (*entry)->d_name[0] == '.';

        free(*entry);
        if (is_hidden)
            continue;
        if (is_folder(path)) {
            if (depth > 0)
                add_folder(archives, path, depth - 1);
        } else if (text_after(path + strlen(name), ".meta") ||
                   text_after(path + strlen(name), ".index")) {
            strings_find_or_add(&names, name);
        }
    }
    ARRAY_FOREACH (name, names.items, names.count)
        add_archive(archives, *name);
}

static int add_place(struct archives *archives, const char *path, char **why)
{
    size_t first = archives->count;

    if (!is_folder(path)) {
        bool is_part = access(path, F_OK) == 0 && name_length(path) > 0;
        AUTO_FREE char *name = xstrndup(path, is_part ? name_length(path) : strlen(path));
        const struct archive *archive = add_archive(archives, name);

        return archive->can_be_read ? 0 : fail(why, -EINVAL, "%s", archive->fault);
    }
    add_folder(archives, path, 1);
    for (size_t i = first; i < archives->count; i++)
        if (archives->items[i].can_be_read)
            return 0;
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
    array_sort(archives->items, archives->count, sizeof(*archives->items), compare_starts);
    return 0;
}
