/* What a GPU is, and how it is. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "nvml/nvml.h"

enum {
    IDLE_MEGAHERTZ = 300,
    TOP_MEGAHERTZ = 1590
};

/* From Ampere on, memory rows are remapped in place of pages being retired. */
static bool remaps_rows(const struct gpu *gpu)
{
    return gpu->board->compute_major >= 8;
}

API(nvmlDeviceGetIndex, const struct handle *handle, unsigned *index)
{
    *index = handle->gpu->index;
    return SUCCESS;
}

API(nvmlDeviceGetMinorNumber, const struct handle *handle, unsigned *minor)
{
    *minor = handle->gpu->minor;
    return SUCCESS;
}

API(nvmlDeviceGetName, const struct handle *handle, char *name, unsigned size)
{
    char profile[TEXT_SIZE];

    snprintf(name, size, "%s%s%.20s", handle->gpu->board->product, handle->slice < 0 ? "" : " MIG ",
             handle->slice < 0 ? "" : mig_name(handle, profile));
    return SUCCESS;
}

API(nvmlDeviceGetCudaComputeCapability, const struct handle *handle, int *major, int *minor)
{
    *major = handle->gpu->board->compute_major;
    *minor = handle->gpu->board->compute_minor;
    return SUCCESS;
}

/* Turing is 6 and Ampere 7. From Hopper on it is the compute capability. */
API(nvmlDeviceGetArchitecture, const struct handle *handle, int *architecture)
{
    const int major = handle->gpu->board->compute_major;

    *architecture = major < 9 ? major - 1 : major;
    return SUCCESS;
}

API(nvmlDeviceGetPersistenceMode, const struct handle *handle, unsigned *is_on)
{
    *is_on = state_has(handle->gpu, "persistence");
    return SUCCESS;
}

struct pci_numbers {
    unsigned domain, bus, device, device_id, subsystem_id;
};

struct pci_info {
    char short_id[16];
    struct pci_numbers numbers;
    char id[32];
};

struct extended_pci_info {
    unsigned version;
    struct pci_numbers numbers;
    unsigned base_class, subclass;
    char id[32];
};

API(nvmlDeviceGetPciInfo_v3, const struct handle *handle, struct pci_info *info)
{
    const struct gpu *gpu = handle->gpu;
    struct pci_numbers *numbers = &info->numbers;
    char *rest;

    numbers->domain = (unsigned)strtoul(gpu->address, &rest, 16);
    numbers->bus = (unsigned)strtoul(rest + 1, &rest, 16);
    numbers->device = (unsigned)strtoul(rest + 1, &rest, 16);
    numbers->device_id = numbers->subsystem_id = gpu->board->device_id << 16 | 0x10de;
    snprintf(info->id, sizeof(info->id), "%08X:%02X:%02X.0", numbers->domain, numbers->bus,
             numbers->device);
    snprintf(info->short_id, sizeof(info->short_id), "%.15s", info->id + 4);
    return SUCCESS;
}

API(nvmlDeviceGetPciInfoExt, const struct handle *handle, struct extended_pci_info *info)
{
    struct pci_info plain;

    nvmlDeviceGetPciInfo_v3(handle, &plain);
    *info = (struct extended_pci_info){info->version, plain.numbers, 3, 2, ""};
    memcpy(info->id, plain.id, sizeof(info->id));
    return SUCCESS;
}

API(nvmlDeviceGetTopologyCommonAncestor, const struct handle *first, const struct handle *second,
    unsigned *level)
{
    enum {
        HOST_BRIDGE = 30
    };

    *level = HOST_BRIDGE;
    return SUCCESS;
}

/* Every GPU is near every processor. */
API(nvmlDeviceGetCpuAffinity, const struct handle *handle, unsigned words, unsigned long *set)
{
    memset(set, 0, words * sizeof(*set));
    const long bits = 8 * sizeof(*set);
    for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN) && cpu < words * bits; cpu++)
        set[cpu / bits] |= 1UL << cpu % bits;
    return SUCCESS;
}

struct memory {
    uint64_t total, free, used;
};

struct versioned_memory {
    unsigned version;
    uint64_t total, reserved, free, used;
};

static uint64_t memory_of(const struct handle *handle)
{
    return (uint64_t)(handle->slice < 0 ? handle->gpu->board->memory_mib : mig_memory_mib(handle))
           << 20;
}

API(nvmlDeviceGetMemoryInfo, const struct handle *handle, struct memory *memory)
{
    *memory = (struct memory){memory_of(handle), memory_of(handle), 0};
    return SUCCESS;
}

API(nvmlDeviceGetMemoryInfo_v2, const struct handle *handle, struct versioned_memory *memory)
{
    *memory =
        (struct versioned_memory){memory->version, memory_of(handle), 0, memory_of(handle), 0};
    return SUCCESS;
}

API(nvmlDeviceGetEccMode, const struct handle *handle, unsigned *current, unsigned *pending)
{
    *current = 1;
    *pending = !state_has(handle->gpu, "ecc-off-pending");
    return SUCCESS;
}

API(nvmlDeviceGetTotalEccErrors, const struct handle *handle, unsigned is_uncorrected,
    unsigned is_aggregate, uint64_t *count)
{
    *count = is_uncorrected ? state_number(handle->gpu, "memory-errors") : 0;
    return state_has(handle->gpu, "reset-required") ? RESET_REQUIRED : SUCCESS;
}

API(nvmlDeviceGetRetiredPagesPendingStatus, const struct handle *handle, unsigned *is_pending)
{
    *is_pending = state_has(handle->gpu, "page-pending");
    return remaps_rows(handle->gpu) ? NOT_SUPPORTED : SUCCESS;
}

API(nvmlDeviceGetRemappedRows, const struct handle *handle, unsigned *corrected,
    unsigned *uncorrected, unsigned *is_pending, unsigned *has_failed)
{
    *is_pending = state_has(handle->gpu, "row-pending");
    *has_failed = state_has(handle->gpu, "row-failure");
    *corrected = 0;
    *uncorrected = *is_pending + *has_failed;
    return remaps_rows(handle->gpu) ? SUCCESS : NOT_SUPPORTED;
}

API(nvmlDeviceValidateInforom, const struct handle *handle)
{
    return state_has(handle->gpu, "bad-inforom") ? CORRUPTED_INFOROM : SUCCESS;
}

static unsigned most_milliwatts(const struct gpu *gpu)
{
    return gpu->board->watts * 1000;
}

static unsigned least_milliwatts(const struct gpu *gpu)
{
    return most_milliwatts(gpu) / 2;
}

static unsigned limit_milliwatts(const struct gpu *gpu)
{
    return state_number(gpu, "milliwatts") ?: most_milliwatts(gpu);
}

static enum result set_number(const struct gpu *gpu, const char *name, unsigned number)
{
    char text[16];

    snprintf(text, sizeof(text), "%u", number);
    return !state_has(gpu, "fixed-power") && state_write(gpu, name, text) ? SUCCESS : NOT_SUPPORTED;
}

API(nvmlDeviceGetPowerManagementLimit, const struct handle *handle, unsigned *milliwatts)
{
    *milliwatts = limit_milliwatts(handle->gpu);
    return SUCCESS;
}
ALIAS(nvmlDeviceGetEnforcedPowerLimit, nvmlDeviceGetPowerManagementLimit);

struct power_value {
    unsigned version;
    unsigned char scope;
    unsigned milliwatts;
};

API(nvmlDeviceSetPowerManagementLimit_v2, const struct handle *handle,
    const struct power_value *value)
{
    return set_number(handle->gpu, "milliwatts", value->milliwatts);
}

/* A clock has steps of 15 MHz, and is held within its range without a word. */
API(nvmlDeviceSetGpuLockedClocks, const struct handle *handle, unsigned least, unsigned most)
{
    return set_number(handle->gpu, "megahertz",
                      most < TOP_MEGAHERTZ ? most / 15 * 15 : TOP_MEGAHERTZ);
}

API(nvmlDeviceGetClockInfo, const struct handle *handle, unsigned clock, unsigned *megahertz)
{
    *megahertz = state_number(handle->gpu, "megahertz") ?: IDLE_MEGAHERTZ;
    return SUCCESS;
}

/* A GPU with the state's file `license` is a vGPU. */
API(nvmlDeviceGetVirtualizationMode, const struct handle *handle, unsigned *mode)
{
    enum {
        VGPU = 2
    };

    *mode = VGPU;
    return state_has(handle->gpu, "license") ? SUCCESS : NOT_SUPPORTED;
}

struct licensed_features {
    int is_supported;
    unsigned count;
    struct {
        unsigned code, state;
        char license[128], product[128];
        unsigned is_enabled;
        unsigned char expiry[16];
    } first;
};

API(nvmlDeviceGetGridLicensableFeatures_v4, const struct handle *handle,
    struct licensed_features *features)
{
    *features = (struct licensed_features){1,
                                           1,
                                           {.code = 1,
                                            .state = state_number(handle->gpu, "license") != 0,
                                            .product = "NVIDIA Virtual Compute Server",
                                            .is_enabled = 1}};
    return state_has(handle->gpu, "license") ? SUCCESS : NOT_SUPPORTED;
}

struct field_value {
    unsigned field, scope;
    int64_t time, latency;
    unsigned type;
    enum result result;
    uint64_t value;
};

API(nvmlDeviceGetFieldValues, const struct handle *handle, int count, struct field_value *values)
{
    enum {
        LEAST_POWER = 187,
        MOST_POWER = 188,
        DEFAULT_POWER = 189,
        ENFORCED_POWER = 190,
        REQUESTED_POWER = 192,
        RECOVERY_ACTION = 230,
        UNSIGNED_INT = 1
    };
    const struct gpu *gpu = handle->gpu;

    for (struct field_value *value = values; value < values + count; value++) {
        /* Another scope is that of a Grace module. */
        value->result = value->scope == 0 ? SUCCESS : NOT_SUPPORTED;
        value->type = UNSIGNED_INT;
        if (value->field == RECOVERY_ACTION)
            value->value = state_number(gpu, "recovery-action");
        else if (value->field == LEAST_POWER)
            value->value = least_milliwatts(gpu);
        else if (value->field == MOST_POWER || value->field == DEFAULT_POWER)
            value->value = most_milliwatts(gpu);
        else if (value->field == ENFORCED_POWER || value->field == REQUESTED_POWER)
            value->value = limit_milliwatts(gpu);
        else
            value->result = NOT_SUPPORTED;
    }
    return SUCCESS;
}

struct fabric {
    unsigned char cluster[16];
    enum result status;
    unsigned clique;
    unsigned char state;
};

/* Later versions go on after these. */
struct versioned_fabric {
    unsigned version;
    struct fabric fabric;
    unsigned health;
};

API(nvmlDeviceGetGpuFabricInfo, const struct handle *handle, struct fabric *fabric)
{
    enum {
        IN_PROGRESS = 2,
        COMPLETED = 3
    };
    const struct gpu *gpu = handle->gpu;

    *fabric = (struct fabric){0};
    if (gpu->board->fabric < FABRIC_REPORTED || state_has(gpu, "no-fabric"))
        return SUCCESS;
    fabric->state = state_has(gpu, "fabric-is-up") ? COMPLETED : IN_PROGRESS;
    fabric->status = (enum result)state_number(gpu, "fabric-error");
    return SUCCESS;
}

API(nvmlDeviceGetGpuFabricInfoV, const struct handle *handle, struct versioned_fabric *info)
{
    info->health = 0;
    return nvmlDeviceGetGpuFabricInfo(handle, &info->fabric);
}
