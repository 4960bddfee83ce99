/* The parts of a running activator. */
#pragma once

#include "activator/folder_remover.h"
#include "activator/host_process.h"
#include "activator/systemd.h"
#include "activator/worker_table.h"

struct activator {
    struct setup setup; /* holds a reference to its config */
    struct installation installation;
    struct run_folder folder;
    struct containment containment;
    struct hostlink link;
    struct roster roster;
    struct keeper keeper;
    struct janitor janitor;
    struct manager manager;
    json_t *notes; /* from limits_prepare() */
    struct event *signals, *timer;
    int signal_fd, tcp_socket;
};
