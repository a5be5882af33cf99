#include "protocol/boards.h"

const struct simulated_board simulated_boards[] = {
    {"t4", "Tesla T4", 0x1eb8, 15360, 70, 7, 5, FABRIC_NONE, {0}},
    {"a100", "NVIDIA A100-SXM4-40GB", 0x20b0, 40960, 400, 8, 0, FABRIC_SWITCHES, {5, 10, 20, 40}},
    {"a100-80g",
     "NVIDIA A100-SXM4-80GB",
     0x20b2,
     81920,
     400,
     8,
     0,
     FABRIC_SWITCHES,
     {10, 20, 40, 80}},
    {"h100", "NVIDIA H100 80GB HBM3", 0x2330, 81559, 700, 9, 0, FABRIC_REPORTED, {10, 20, 40, 80}},
    {"h200", "NVIDIA H200", 0x2335, 143771, 700, 9, 0, FABRIC_REPORTED, {18, 35, 71, 141}},
    {"b200", "NVIDIA B200", 0x2901, 183359, 1000, 10, 0, FABRIC_BRIDGE, {23, 45, 90, 180}},
    {"gb200", "NVIDIA GB200", 0x2941, 189471, 1200, 10, 0, FABRIC_RACK, {23, 47, 93, 186}},
    {0},
};
