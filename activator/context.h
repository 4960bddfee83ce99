/* The parts of a running activator. */
#pragma once

#include "activator/folder_remover.h"
#include "activator/host_process.h"
#include "activator/restart_state.h"
#include "activator/systemd.h"
#include "activator/worker_table.h"

struct activator {
    struct setup setup; /* holds a reference to its config */
    struct installation installation;
    struct run_folder folder;
    struct containment containment;
    struct host_link link;
    struct worker_table workers;
    struct host_process host;
    struct folder_remover remover;
    struct systemd systemd;
    struct restart restart;
    json_t *notes; /* from limits_prepare() */
    struct event *signals, *timer;
    int signal_fd;
};
