// SPDX-License-Identifier: GPL-2.0-or-later
/* The client's end of the perfalloc handshake: take the lock, then wait for the agent to pause. */
#pragma once

#include "perfalloc/status_page.h"

/* A held lock. Closing any descriptor that this process has for the lock file releases the lock. */
struct perfalloc_client {
    const char *lock_path; /* Borrowed from the caller of client_lock(). */
    struct cpuset cpus;    /* What the agent will pause: some CPUs, or the whole machine. */
    bool locks_byte_0;
    int lock_fd;
    int wake_fd; /* A second open of the lock file, made to wake the agent. */
};

enum client_result {
    CLIENT_CONFIRMED, /* The agent has stopped its counters. */
    CLIENT_NO_AGENT,  /* No agent that can confirm a pause is running. */
    CLIENT_TIMED_OUT, /* A live agent did not confirm in time. */
};

/*
 * $PCP_PMDAS_DIR/perfevent/perflock, found as the agent finds it, or NULL if PCP_PMDAS_DIR is in
 * neither the environment nor pcp.conf. The environment is left as it was, so if this call is the
 * first to read pcp.conf, later calls to pmGetConfig() will not see that file's settings.
 */
char *client_default_lock_path(void);

/* As status_page_read(), for this lock file's page. It neither wakes nor pauses the agent. */
struct agent_status client_read_status(const char *lock_path, struct cpuset *paused);

/* What the agent lets this process pause: the whole machine, or else the CPUs of its cpuset. */
struct cpuset client_allowed_cpus(void);

/*
 * Asks the agent to pause those of these CPUs that this process may, until client_unlock() or its
 * end. Unless a running agent can pause only some, it asks for the whole machine.
 */
int client_lock(const char *lock_path, const struct cpuset *wanted, struct perfalloc_client *ret,
                char **why);
void client_unlock(struct perfalloc_client *client);

/* Takes the same lock again, for a child process. */
int client_lock_again(const struct perfalloc_client *client);

/* Waits for the agent to confirm the pause. The lock stays held, whatever the result. */
enum client_result client_wait(const struct perfalloc_client *client, uint64_t timeout_ns);

/* Opens the lock file without locking it. */
int client_open_lock_file(const char *lock_path, char **why);
