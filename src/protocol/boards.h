/* The boards that `nvbuild test` and the stand-in NVML simulate. */
#pragma once

#include <stdbool.h>

enum board_fabric {
    FABRIC_NONE,
    FABRIC_SWITCHES, /* on the PCI bus; the GPUs report nothing of them */
    FABRIC_REPORTED, /* the same, and the GPUs report whether they have joined */
    FABRIC_BRIDGE,   /* behind an InfiniBand adapter */
    FABRIC_RACK,
};

struct simulated_board {
    const char *model; /* as --gpu takes it */
    const char *product;
    unsigned device_id, memory_mib, watts;
    int compute_major, compute_minor;
    enum board_fabric fabric;
    /* The "gb" of MIG profiles with 1, 2, 4 and 8 eighths of the memory; 0 for none. */
    unsigned mig_gb[4];
};

/* The first is the default. One with no model follows the last. */
extern const struct simulated_board simulated_boards[];
