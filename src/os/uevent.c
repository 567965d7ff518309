// SPDX-License-Identifier: GPL-2.0-or-later
#include "os/uevent.h"

#include <errno.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

#include "base/text.h"

enum {
    KERNEL_GROUP = 1,
    MAX_AT_ONCE = 1024, /* So that a storm of them cannot keep the agent from pmcd. */
};

/* Four bytes of a message, as a socket filter loads them. */
#define WORD(a, b, c, d) ((uint32_t) (a) << 24 | (b) << 16 | (c) << 8 | (d))

/*
 * Users can make the kernel announce virtual devices, by a FUSE mount for example, and an overflow
 * would make the agent reopen every counter. So this drops "ACTION@/devices/virtual/...", but for
 * msr and powercap. The actions that users cause are add, remove and change.
 */
static void ignore_virtual_devices(int fd)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LDX | BPF_IMM, sizeof("add")),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, WORD('a', 'd', 'd', '@'), 1, 0),
        BPF_STMT(BPF_LDX | BPF_IMM, sizeof("remove")),

        /* X is now where the path starts. A message is always longer than these offsets. */
        BPF_STMT(BPF_LD | BPF_W | BPF_IND, sizeof("/devices") - 1),
        BPF_JUMP(BPF_JMP | BPF_JEQ, WORD('/', 'v', 'i', 'r'), 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_IND, sizeof("/devices/virtual") - 1),
        BPF_JUMP(BPF_JMP | BPF_JEQ, WORD('/', 'm', 's', 'r'), 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, WORD('/', 'p', 'o', 'w'), 1, 0),
        BPF_STMT(BPF_RET, 0),
        BPF_STMT(BPF_RET, UINT32_MAX),
    };
    struct sock_fprog filter = {ARRAY_SIZE(steps), steps};

    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter));
}

int uevent_open(void)
{
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_GROUP};
    AUTO_CLOSE int fd =
        socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

    if (fd < 0 || bind(fd, (struct sockaddr *) &address, sizeof(address)) < 0)
        return -errno;
    ignore_virtual_devices(fd);
    return take_fd(&fd);
}

/* A message is "ACTION@PATH" and then KEY=VALUE strings, each ending in a NUL. */
static void parse(const char *message, size_t length, struct host_changes *changes)
{
    static const char *const subsystems[] = {"SUBSYSTEM=event_source", "SUBSYSTEM=msr",
                                             "SUBSYSTEM=powercap"};
    const char *number = text_after(message, "online@/devices/system/cpu/cpu");
    uint64_t cpu;

    if (!number)
        number = text_after(message, "offline@/devices/system/cpu/cpu");
    if (number && parse_u64(number, &cpu) == 0 && cpu < INT_MAX)
        cpuset_add(&changes->cpus, (int) cpu);

    for (const char *field = message; field < message + length; field += strlen(field) + 1)
        ARRAY_FOREACH (subsystem, subsystems, ARRAY_SIZE(subsystems))
            if (strcmp(field, *subsystem) == 0)
                changes->has_drivers = true;
}

void uevent_read(int fd, struct host_changes *changes)
{
    for (int i = 0; i < MAX_AT_ONCE; i++) {
        struct sockaddr_nl sender = {0};
        socklen_t size = sizeof(sender);
        char message[4096];
        ssize_t length =
            recvfrom(fd, message, sizeof(message) - 1, 0, (struct sockaddr *) &sender, &size);

        if (length < 0 && errno == ENOBUFS) {
            cpuset_add_range(&changes->cpus, (struct cpu_range){0, INT_MAX - 1});
            changes->has_drivers = true;
        } else if (length < 0) {
            return;
        } else if (sender.nl_pid == 0) {
            message[length] = '\0';
            parse(message, (size_t) length, changes);
        }
    }
}
