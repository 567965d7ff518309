// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: threads N. It starts three threads, prints "ready" and waits for a line. Those threads, a
 * new one and a new child process then make workload's call N times each. It prints "done", and
 * ends at the next line.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "call.h"

enum {
    N_EARLY = 3
};

static pthread_barrier_t start;
static long n_calls;

static void *call(void *unused)
{
    make_calls(n_calls);
    return unused;
}

static void *wait_and_call(void *unused)
{
    pthread_barrier_wait(&start);
    return call(unused);
}

static void say_and_wait(const char *word)
{
    puts(word);
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv)
{
    pthread_t threads[N_EARLY + 1];

    if (argc != 2)
        return 2;
    n_calls = strtol(argv[1], NULL, 10);
    pthread_barrier_init(&start, NULL, N_EARLY + 1);
    for (int i = 0; i < N_EARLY; i++)
        pthread_create(&threads[i], NULL, wait_and_call, NULL);
    say_and_wait("ready");

    pthread_barrier_wait(&start);
    pthread_create(&threads[N_EARLY], NULL, call, NULL);
    if (fork() == 0)
        _exit(call(NULL) != NULL);
    wait(NULL);
    for (int i = 0; i <= N_EARLY; i++)
        pthread_join(threads[i], NULL);
    say_and_wait("done");
    return 0;
}
