// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Gives each new cgroup that matches a glob its entry, before any task can be in it, and tells the
 * agent through a ring. So a job needs no help from the agent until its totals are fetched. The
 * kernel runs these programs under one lock, which also guards their variables.
 */
#include "controls.bpf.h"

enum {
    MAX_MATCH_STEPS = 1 << 16,
    CONTAINER_ID_LENGTH = 64,
    ROOTLESS_BURST = 256, /* So many rootless containers may come at once, and then one a second. */

    /* Room for the removal of every entry, and for one more record of any size. */
    RING_RESERVE = CGROUP_BPF_CGROUPS * (BPF_RINGBUF_HDR_SZ + sizeof(__u64)) +
                   2 * sizeof(struct cgroup_notice),
};

/* What each of the cgroups' tracepoints gives first. */
struct cgroup_args {
    const struct cgroup *cgroup;
    const char *path;
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, CGROUP_BPF_RING_BYTES);
} notices SEC(".maps");

__u32 has_lost; /* The agent clears it when it reads the notice. */

static struct cgroup_notice notice;
static struct cgroup_entry new_entry;
static char no_details[sizeof(struct cgroup_details) + CGROUP_MAX_ROWS * sizeof(struct cgroup_row)];

static struct match {
    __u32 in_glob, in_path;
    __u32 after_star, star_end; /* Where the latest * is in the glob, and ends in the path. */
    __u32 after_root, root_end; /* The same for CGROUP_BPF_ANY_ROOT. */
    __u32 path_start;
    __u32 n_any; /* The characters that a ? has matched. */
    __u32 has_failed;
} match;

static __always_inline int is_by_user(void)
{
    return (__u32) bpf_get_current_uid_gid() != 0;
}

static __always_inline char path_at(__u32 index)
{
    return notice.path[index % CGROUP_BPF_PATH_BYTES];
}

static long skip_level(__u32 index __attribute__((unused)), __u32 *n_levels)
{
    match.path_start++;
    if (path_at(match.path_start) == '/')
        --*n_levels;
    return *n_levels == 0;
}

/*
 * One step of matching the path with each glob in turn. After a mismatch the latest * takes one
 * more character or, at the end of its level, the root does.
 */
static long match_step(__u32 index __attribute__((unused)), void *context __attribute__((unused)))
{
    const struct cgroup_filter *filter = current_filter();
    char wanted = filter->globs[match.in_glob % CGROUP_BPF_GLOB_BYTES];
    char got = path_at(match.in_path);
    char next_for_star = path_at(match.star_end);
    char next_for_root = path_at(match.root_end);

    if (match.has_failed) {
        if (++match.in_glob >= filter->length)
            return 1;
        if (wanted == '\0')
            match = (struct match){match.in_glob, match.path_start, .path_start = match.path_start};
    } else if (wanted == CGROUP_BPF_ANY_ROOT) {
        match.after_root = ++match.in_glob;
        match.root_end = match.in_path;
        match.has_failed = (__u32) is_by_user();
    } else if (wanted == '*') {
        match.after_star = ++match.in_glob;
        match.star_end = match.in_path;
    } else if (wanted == got || (wanted == '?' && got != '\0' && got != '/')) {
        match.n_any += wanted == '?';
        match.in_glob++;
        match.in_path++;
        return got == '\0';
    } else if (match.after_star > 0 && next_for_star != '\0' && next_for_star != '/') {
        match.in_glob = match.after_star;
        match.in_path = ++match.star_end;
    } else if (match.after_root > 0 && next_for_root != '\0') {
        match.after_star = 0;
        match.in_glob = match.after_root;
        match.in_path = ++match.root_end;
    } else {
        match.has_failed = 1;
    }
    return 0;
}

/* In doubt it says yes, since the agent matches each path again. */
static __always_inline int may_match(const struct cgroup_filter *filter)
{
    match.in_path = match.path_start;
    return filter->length == 0 ||
           bpf_loop(MAX_MATCH_STEPS, match_step, NULL, 0) == MAX_MATCH_STEPS || !match.has_failed;
}

/* What ordinary users make gets only half of the map and of the ring, so that root's always fit. */
static __always_inline int add_entry(const struct cgroup *cgroup, __u64 path_size)
{
    int is_users = is_by_user();

    if (n_added_here + n_added_by_agent >= CGROUP_BPF_CGROUPS >> is_users ||
        bpf_ringbuf_query(&notices, BPF_RB_AVAIL_DATA) >=
            (__u64) (CGROUP_BPF_RING_BYTES - RING_RESERVE) >> is_users)
        return 0;
    new_entry.made_at = bpf_ktime_get_ns();
    new_entry.address = (__u64) cgroup;
    new_entry.is_users = (__u8) is_users;
    if (bpf_map_update_elem(&entries, &notice.id, &new_entry, BPF_NOEXIST) < 0)
        return 0;
    if (bpf_ringbuf_output(&notices, &notice, sizeof(notice.id) + path_size, 0) < 0) {
        bpf_map_delete_elem(&entries, &notice.id);
        return 0;
    }
    if (cgroup_gets_details(is_users, n_added_here + n_added_by_agent))
        bpf_map_update_elem(&details, &notice.id, no_details, BPF_NOEXIST);
    n_added_here++;
    return 1;
}

/* After a match. Only the presets' globs spell out a container's id. */
static __always_inline int is_rootless(void)
{
    return is_by_user() && match.n_any >= CONTAINER_ID_LENGTH;
}

/* The allowance is the time when it will be whole again. It bounds the agent's work and the
 * archive. */
static __always_inline int allow_rootless(void)
{
    static __u64 whole_at;
    const __u64 second = 1000000000, now = bpf_ktime_get_ns();

    if (whole_at >= now + ROOTLESS_BURST * second)
        return 0;
    whole_at = (whole_at > now ? whole_at : now) + second;
    return 1;
}

/* Gives the entry of a new cgroup's parent the name of its first child. */
static __always_inline void tell_parent(const struct cgroup *child)
{
    __u64 id = ancestor_id(child, (__u32) child->level - 1);
    struct cgroup_entry *parent = bpf_map_lookup_elem(&entries, &id);

    if (!parent || parent->has_child || child->level > MAX_LEVELS)
        return;
    bpf_probe_read_kernel_str(parent->first_child, sizeof(parent->first_child),
                              BPF_CORE_READ(child, kn, name));
    parent->has_child = 1;
}

SEC("tp_btf/cgroup_mkdir")
int on_mkdir(const struct cgroup_args *args)
{
    const struct cgroup_filter *filter = current_filter();
    const struct cgroup *cgroup = args->cgroup;
    __u32 n_hidden = root_level(cgroup, filter);
    __u32 depth = (__u32) cgroup->level - n_hidden;
    __u32 depths = is_by_user() ? filter->users_depths : filter->depths;
    long size;

    if (cgroup->root->hierarchy_id != 0 || n_hidden == MAX_ROOT_LEVEL)
        return 0;
    tell_parent(cgroup);
    if (depth > CGROUP_BPF_DEPTH || !(depths >> depth & 1))
        return 0;
    notice.id = cgroup->kn->id;
    size = bpf_probe_read_kernel_str(notice.path, sizeof(notice.path), args->path);
    if (size > 0 && size < CGROUP_BPF_PATH_BYTES) {
        match = (struct match){0};
        bpf_loop(n_hidden > 0 ? CGROUP_BPF_PATH_BYTES : 0, skip_level, &n_hidden, 0);
        if (!may_match(filter))
            return 0;
        size = bpf_probe_read_kernel_str(notice.path, sizeof(notice.path),
                                         args->path + match.path_start % CGROUP_BPF_PATH_BYTES);
        if (is_rootless() && !allow_rootless())
            return 0;
        if ((size > 0 && add_entry(cgroup, (__u64) size)) || is_rootless())
            return 0;
    } else if (is_by_user()) {
        return 0; /* Or any user's long name would cast doubt on every job. */
    }
    if (!has_lost) {
        has_lost = 1;
        bpf_ringbuf_output(&notices, &(__u64){0}, sizeof(__u64), 0);
    }
    return 0;
}

/* crun's child goes before its scope, which keeps the limits. */
static __always_inline void leave_limits(const struct cgroup *child)
{
    __u64 id = ancestor_id(child, (__u32) child->level - 1);
    struct cgroup_entry *parent = bpf_map_lookup_elem(&entries, &id);
    char name[16] = {0};

    if (!parent || child->level > MAX_LEVELS)
        return;
    bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(child, kn, name));
    if (bpf_strncmp(name, sizeof(name), CGROUP_CRUN_CHILD) == 0)
        read_controls(child, &parent->controls);
}

SEC("tp_btf/cgroup_rmdir")
int on_rmdir(const struct cgroup_args *args)
{
    __u64 id = args->cgroup->kn->id;
    struct cgroup_entry *entry = bpf_map_lookup_elem(&entries, &id);

    if (args->cgroup->root->hierarchy_id != 0)
        return 0;
    leave_limits(args->cgroup);
    if (entry) {
        struct cgroup_limits left = cgroup_limits_of(&entry->controls);

        read_controls(args->cgroup, &entry->controls);
        cgroup_tighten(&entry->controls, left);
        entry->all_jobs_time[1] = all_jobs_time(0);
        entry->removed_at = bpf_ktime_get_ns();
        bpf_ringbuf_output(&notices, &id, sizeof(id), 0);
    }
    return 0;
}

char LICENSE[] SEC("license") = "GPL";
