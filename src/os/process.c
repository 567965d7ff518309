// SPDX-License-Identifier: GPL-2.0-or-later
#include "os/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/sysroot.h"

enum {
    MAX_FILES = 4096,
    MAX_CPUSET_DEPTH = 32,
};

static const struct sysroot real = {""};

int process_read_uid(pid_t pid, uid_t *ret)
{
    AUTO_FREE char *status = NULL;
    int r = sysroot_read(&real, &status, "/proc/%d/status", pid);
    const char *line = r == 0 ? strstr(status, "\nUid:") : NULL;

    if (!line)
        return r < 0 ? r : -ENODATA;
    *ret = (uid_t) strtoul(line + strlen("\nUid:"), NULL, 10);
    return 0;
}

/* It reads the links and never follows them, since a user's file system could make that hang. */
bool process_lacks_file(pid_t pid, const char *name)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/fd", pid);
    AUTO_FREE char *deleted = xasprintf("%s (deleted)", name);
    DIR *fds = opendir(path);
    const struct dirent *entry;
    bool may_have = false;

    if (!fds)
        return false;
    for (int n = 0; n < MAX_FILES && !may_have && (entry = readdir(fds)); n++) {
        char target[PATH_MAX + 1];
        ssize_t length = readlinkat(dirfd(fds), entry->d_name, target, PATH_MAX);

        if (length < 0) {
            may_have = errno == EACCES;
            continue;
        }
        target[length] = '\0';
        may_have = strcmp(basename(target), name) == 0 || strcmp(basename(target), deleted) == 0;
    }
    closedir(fds);
    return !may_have;
}

/* A v1 hierarchy takes the controller away from v2. */
struct cpuset_mount cpuset_mount_find(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    struct cpuset_mount found = {0};
    const struct mntent *mount;

    if (!mounts)
        return found;
    while (!found.is_v1 && (mount = getmntent(mounts))) {
        if (strcmp(mount->mnt_type, "cgroup") == 0 && hasmntopt(mount, "cpuset")) {
            free(found.path);
            found = (struct cpuset_mount){
                xstrdup(mount->mnt_dir),
                hasmntopt(mount, "noprefix") ? "effective_cpus" : "cpuset.effective_cpus", true};
        } else if (strcmp(mount->mnt_type, "cgroup2") == 0 && !found.path) {
            found = (struct cpuset_mount){xstrdup(mount->mnt_dir), "cpuset.cpus.effective"};
        }
    }
    endmntent(mounts);
    return found;
}

/* For v1, /proc/PID/cgroup would not do: it shows a process that is exiting in the root cgroup. */
static int read_cgroup_names(const struct cpuset_mount *mount, pid_t pid, struct strings *ret)
{
    AUTO_FREE char *text = NULL;
    int r = sysroot_read(&real, &text, "/proc/%d/%s", pid, mount->is_v1 ? "cpuset" : "cgroup");
    const char *path = text;

    if (r < 0)
        return r;
    if (!mount->is_v1) {
        const char *newline = strrchr(text, '\n');

        path = text_after(newline ? newline + 1 : text, "0::"); /* v2 has the last line. */
    }
    if (!path)
        return -ENOENT;
    *ret = strings_split(path, "/");
    return 0;
}

/* In v2, a cgroup that lacks the controller has the CPUs of the nearest ancestor that has it. */
int process_read_cpuset(const struct cpuset_mount *mount, pid_t pid, struct cpuset *ret)
{
    AUTO(strings_clear) struct strings names = {0};
    int r = mount->path ? read_cgroup_names(mount, pid, &names) : -ENOENT;

    if (r < 0)
        return r;

    /* A path with ".." is outside this process's cgroup namespace. */
    if (names.count > MAX_CPUSET_DEPTH || strings_has(&names, ".."))
        return -ERANGE;
    for (size_t depth = names.count;; depth--) {
        AUTO_FREE char *inner = strings_join(&(struct strings){names.items, depth}, "/");
        AUTO_FREE char *cgroup = xasprintf("%s/%s", mount->path, inner ? inner : "");

        r = sysroot_read_cpus(&real, ret, "%s/%s", cgroup, mount->file);
        if (r != -ENOENT || depth == 0 || sysroot_enter(&real, cgroup) < 0)
            return r;
    }
}
