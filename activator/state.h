/* The parts of a running activator. */
#pragma once

#include "activator/janitor.h"
#include "activator/keeper.h"
#include "activator/manager.h"
#include "activator/roster.h"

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
