// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: mix DIRECTORY MILLISECONDS KIND@CPUS...
 * Enters the cgroup, and runs a process of each kind there for so long, named after its kind:
 *   spin    always runs
 *   nap     sleeps and runs by turns, for 200 us each
 *   hop     spins, and moves itself to the next of its CPUs each millisecond
 *   shoved  spins, and its parent moves it to the next of its CPUs each 5 ms
 *   sync    writes to its standard input, and waits for the disk
 *   fsync   appends to its standard input, and waits for the file system's journal
 *   vfork   waits for a child that sleeps
 *   map     has four threads that map and unmap memory, and so wait for each other
 *   crowd   starts 20,000 threads that sleep, and ends
 * It prints what the kernel says of them all: nanoseconds run, nanoseconds ready to run, and bytes
 * written.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpuset.h"
#include "base/file.h"
#include "base/text.h"
#include "job.h"

struct process {
    const char *kind;
    struct cpuset cpus;
    int pid;
};

struct usage {
    uint64_t ran, waited, written;
};

static void spin_until(uint64_t time)
{
    while (clock_now() < time)
        continue;
}

static void move(const struct process *process, int pid, unsigned turn)
{
    cpu_set_t mask;

    CPU_ZERO(&mask);
    CPU_SET((size_t) cpuset_nth(&process->cpus, turn), &mask);
    sched_setaffinity(pid, sizeof(mask), &mask);
}

static void *doze(void *unused)
{
    pause();
    return unused;
}

static _Noreturn void gather_crowd(void)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 17);
    for (int i = 0; i < 20000; i++)
        if (pthread_create(&(pthread_t){0}, &attributes, doze, NULL) != 0)
            errx(1, "cannot start a thread");
    _exit(0);
}

static int nap(void *unused)
{
    (void) unused;
    return usleep(20000);
}

static void wait_as_vfork(void)
{
    static _Alignas(16) char stack[1 << 16];

    job_wait(clone(nap, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
}

static void *map_until(void *end)
{
    const size_t size = 4 << 20;

    while (clock_now() < *(uint64_t *) end)
        munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
               size);
    return NULL;
}

static _Noreturn void run(const struct process *process, uint64_t end)
{
    static _Alignas(4096) char block[1 << 16];

    affinity_set(&process->cpus); /* Before Linux 6.2, entering a cpuset undoes that. */
    if (text_equal(process->kind, "crowd"))
        gather_crowd();
    if (text_equal(process->kind, "sync") && fcntl(STDIN_FILENO, F_SETFL, O_DIRECT) < 0)
        err(1, "cannot write directly");
    for (int i = 0; i < 3 && text_equal(process->kind, "map"); i++)
        if (pthread_create(&(pthread_t){0}, NULL, map_until, &end) != 0)
            errx(1, "cannot start a thread");
    for (unsigned turn = 0; clock_now() < end; turn++) {
        if (text_equal(process->kind, "nap")) {
            usleep(200);
            spin_until(clock_now() + MILLISECOND / 5);
        } else if (text_equal(process->kind, "hop")) {
            move(process, 0, turn);
            spin_until(clock_now() + MILLISECOND);
        } else if (text_equal(process->kind, "vfork")) {
            wait_as_vfork();
        } else if (text_equal(process->kind, "map")) {
            map_until(&end);
        } else if (text_equal(process->kind, "fsync") &&
                   (write(STDIN_FILENO, block, 1) < 0 || fsync(STDIN_FILENO) < 0)) {
            err(1, "cannot append");
        } else if (text_equal(process->kind, "sync") &&
                   pwrite(STDIN_FILENO, block, sizeof(block), 0) < 0) {
            err(1, "cannot write");
        }
    }
    _exit(0);
}

static struct usage read_usage(int pid)
{
    AUTO_FREE char *times_path = xasprintf("/proc/%d/schedstat", pid);
    AUTO_FREE char *io_path = xasprintf("/proc/%d/io", pid);
    AUTO_FREE char *times = NULL, *io = NULL;
    struct usage usage = {0};
    char *rest;

    if (file_read(times_path, FILE_WAIT, 4096, &times, NULL) < 0)
        errx(1, "cannot read %s", times_path);
    usage.ran = strtoull(times, &rest, 10);
    usage.waited = strtoull(rest, NULL, 10);
    if (file_read(io_path, FILE_WAIT, 4096, &io, NULL) == 0)
        usage.written = strtoull(strchr(strstr(io, "\nwrite_bytes"), ' '), NULL, 10);
    return usage;
}

/* A process that has ended keeps its figures until it is reaped. */
static void add_ended(struct usage *total, int pid)
{
    siginfo_t status;
    struct usage usage;

    waitid(P_PID, (id_t) pid, &status, WEXITED | WNOWAIT);
    usage = read_usage(pid);
    job_wait(pid);
    total->ran += usage.ran;
    total->waited += usage.waited;
    total->written += usage.written;
}

/* The parent stays outside the cgroup, so that the children are all that runs there. */
static int start(const char *directory, const struct process *process, const uint64_t *end,
                 struct usage *total)
{
    struct usage before;
    int pid = fork();

    if (pid == 0) {
        if (affinity_set(&process->cpus) < 0)
            errx(1, "cannot move to those CPUs");
        prctl(PR_SET_NAME, process->kind);
        raise(SIGSTOP);
        run(process, *end);
    }
    if (pid < 0 || waitpid(pid, NULL, WUNTRACED) < 0)
        err(1, "cannot fork");
    job_enter(directory, pid);
    before = read_usage(pid);
    total->ran -= before.ran;
    total->waited -= before.waited;
    return pid;
}

/* As when a test's cgroup is killed. */
static bool has_one_ended(void)
{
    siginfo_t ended = {0};

    return waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0;
}

int main(int argc, char **argv)
{
    size_t count = argc > 3 ? (size_t) argc - 3 : 0;
    struct process *processes = xcalloc(count + 1, sizeof(*processes));
    uint64_t *end =
        mmap(NULL, sizeof(*end), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct usage total = {0};

    if (count == 0 || end == MAP_FAILED)
        return 2;
    ARRAY_FOREACH (process, processes, count) {
        char *word = argv[3 + (process - processes)];

        process->kind = strsep(&word, "@");
        if (!word || cpuset_parse(word, &process->cpus) < 0)
            errx(2, "write KIND@CPUS");
        process->pid = start(argv[1], process, end, &total);
    }
    *end = clock_now() + strtoull(argv[2], NULL, 10) * MILLISECOND;
    ARRAY_FOREACH (process, processes, count)
        kill(process->pid, SIGCONT);
    for (unsigned turn = 0; clock_now() < *end && !has_one_ended(); turn++) {
        usleep(5000);
        ARRAY_FOREACH (process, processes, count)
            if (text_equal(process->kind, "shoved"))
                move(process, process->pid, turn);
    }
    ARRAY_FOREACH (process, processes, count)
        add_ended(&total, process->pid);
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", total.ran, total.waited, total.written);
    return 0;
}
