// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's one loop. */
#include "agent/agent.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "os/caller.h"

enum source {
    FROM_PMCD,
    FROM_PERFALLOC,
    FROM_KERNEL,
    FROM_CGROUPS,
    FROM_SIGHUP,
    N_SOURCES,
};

struct loop loop_open(const struct sysroot *root)
{
    struct loop loop;
    sigset_t hangup;

    sigemptyset(&hangup);
    sigaddset(&hangup, SIGHUP);
    sigprocmask(SIG_BLOCK, &hangup, NULL);
    loop.hangup_fd = signalfd(-1, &hangup, SFD_CLOEXEC | SFD_NONBLOCK);
    if (loop.hangup_fd < 0)
        pmNotifyErr(LOG_WARNING, "SIGHUP will not reload: %s", strerror(errno));

    loop.uevent_fd = uevent_open();
    if (loop.uevent_fd < 0)
        pmNotifyErr(
            LOG_WARNING, "cannot hear of new CPUs and PMUs: %s; %s", strerror(-loop.uevent_fd),
            selinux_may_have_denied(root, loop.uevent_fd) ? SELINUX_ADVICE ", and restart pmcd"
                                                          : "reload the agent after adding any");
    return loop;
}

void loop_close(struct loop *loop)
{
    close_fd(&loop->hangup_fd);
    close_fd(&loop->uevent_fd);
}

static void sleep_until(struct pollfd *sources, uint64_t deadline)
{
    uint64_t now = clock_now();
    struct timespec span = clock_span(deadline > now ? deadline - now : 0);

    ppoll(sources, N_SOURCES, deadline == NEVER ? NULL : &span, NULL);
}

static void hear_kernel(int fd, struct agent *agent)
{
    struct host_changes changes = {0};

    uevent_read(fd, &changes);
    agent_notice(agent, &changes);
    cpuset_clear(&changes.cpus);
}

void loop_run(const struct loop *loop, struct agent *agent, pmdaInterface *dispatch)
{
    for (;;) {
        struct pollfd sources[N_SOURCES] = {
            [FROM_PMCD] = {__pmdaInFd(dispatch), POLLIN},
            [FROM_PERFALLOC] = {agent->pause.server->notify_fd, POLLIN},
            [FROM_KERNEL] = {loop->uevent_fd, POLLIN},
            [FROM_CGROUPS] = {follow_fd(agent->follower), POLLIN},
            [FROM_SIGHUP] = {loop->hangup_fd, POLLIN},
        };
        struct signalfd_siginfo info;

        sleep_until(sources, agent_deadline(agent));
        if (sources[FROM_PERFALLOC].revents != 0)
            server_notice(agent->pause.server);
        if (sources[FROM_KERNEL].revents != 0)
            hear_kernel(loop->uevent_fd, agent);
        if (sources[FROM_CGROUPS].revents != 0)
            follow_notice_news(agent->follower);
        if (sources[FROM_SIGHUP].revents != 0 && read(loop->hangup_fd, &info, sizeof(info)) > 0)
            agent->wants_reload = true;

        /* Work comes first, so that a request sees whatever happened before it. */
        agent_work(agent);
        if (sources[FROM_PMCD].revents != 0 && __pmdaMainPDU(dispatch) < 0)
            return;
        log_gaps(agent);
    }
}
