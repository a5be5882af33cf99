/* nvidia-smi's private table of functions. The numbers are those that 535, 550 and 555 call. */
#include <stdint.h>
#include <stdio.h>

#include "nvml/nvml.h"

enum {
    CHECK_RESET = 20,
    ADDRESS_BY_INDEX = 81,
    RESET = 168,
    FABRIC_STATE = 169,
    GROUP_MAKE = 182,
    GROUP_CHECK = 183,
    GROUP_FREE = 184,
    LICENSE_STATE = 189,
    SLOTS = 512
};

static enum result unsupported(void)
{
    return NOT_SUPPORTED;
}

static enum result succeed(void)
{
    return SUCCESS;
}

static enum result address_by_index(unsigned index, char *address, unsigned size)
{
    const struct gpu *gpu = gpu_at(index);

    if (gpu)
        snprintf(address, size, "%s", gpu->address);
    return gpu ? SUCCESS : INVALID_ARGUMENT;
}

static enum result check_reset(const struct handle *handle, unsigned *first, unsigned *second)
{
    *first = *second = 0;
    return SUCCESS;
}

static enum result fabric_state(unsigned *state)
{
    *state = 0;
    return SUCCESS;
}

static enum result license_state(const struct handle *handle, unsigned *state)
{
    enum {
        RESTRICTED = 3,
        LICENSED = 5
    };

    *state = state_number(handle->gpu, "license") ? LICENSED : RESTRICTED;
    return SUCCESS;
}

static enum result reset(unsigned count, struct handle *const *handles, enum result *results,
                         enum result *overall)
{
    *overall = state_has(NULL, "persistence") ? IN_USE : SUCCESS;
    for (unsigned i = 0; i < count; i++) {
        results[i] = *overall;
        if (*overall == SUCCESS)
            mig_reset(handles[i]->gpu);
    }
    return *overall;
}

/* The table's first word is its size. */
API(nvmlInternalGetExportTable, const void **table, const void *guid)
{
    static uintptr_t slots[SLOTS] = {sizeof(slots)};

    for (size_t i = 1; i < SLOTS; i++)
        slots[i] = (uintptr_t)unsupported;
    slots[CHECK_RESET] = (uintptr_t)check_reset;
    slots[ADDRESS_BY_INDEX] = (uintptr_t)address_by_index;
    slots[RESET] = (uintptr_t)reset;
    slots[FABRIC_STATE] = (uintptr_t)fabric_state;
    slots[LICENSE_STATE] = (uintptr_t)license_state;
    slots[GROUP_MAKE] = slots[GROUP_CHECK] = slots[GROUP_FREE] = (uintptr_t)succeed;
    *table = slots;
    return SUCCESS;
}
