#pragma once

/* Takes a descriptor from its owner. GLib has this only from 2.70. */
static inline int steal_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}
