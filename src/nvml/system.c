/* Starting the library, and finding the GPUs. */
#include <dirent.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nvml/nvml.h"

const char *root_path(char *buffer, const char *format, ...)
{
    const char *root = getenv("NVBUILD_NVML_ROOT");
    const size_t length =
        (size_t)snprintf(buffer, TEXT_SIZE, "%.*s/", TEXT_SIZE / 2, root ? root : "");
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(buffer + length, TEXT_SIZE - length, format, arguments);
    va_end(arguments);
    return buffer;
}

bool text_read(const char *path, char *buffer)
{
    FILE *file = fopen(path, "re");

    buffer[file ? fread(buffer, 1, TEXT_SIZE - 1, file) : 0] = '\0';
    return file && fclose(file) == 0;
}

bool text_write(const char *path, const char *text)
{
    char above[TEXT_SIZE];

    if (!text)
        return remove(path) == 0;
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(above, sizeof(above), "%.*s", (int)(slash - path), path);
        mkdir(above, 0755);
    }
    FILE *file = fopen(path, "we");
    if (file)
        fputs(text, file);
    return file && fclose(file) == 0;
}

static const char *state_path(char *buffer, const struct gpu *gpu, const char *name)
{
    const char *directory = getenv("NVBUILD_NVML_STATE");

    snprintf(buffer, TEXT_SIZE, "%s/%s/%s", directory ? directory : "/run/nvbuild-nvml",
             gpu ? gpu->address : ".", name);
    return buffer;
}

bool state_read(const struct gpu *gpu, const char *name, char *buffer)
{
    char path[TEXT_SIZE];

    return text_read(state_path(path, gpu, name), buffer) ||
           text_read(state_path(path, NULL, name), buffer);
}

bool state_write(const struct gpu *gpu, const char *name, const char *text)
{
    char path[TEXT_SIZE];

    return text_write(state_path(path, gpu, name), text);
}

bool state_has(const struct gpu *gpu, const char *name)
{
    char text[TEXT_SIZE];

    return state_read(gpu, name, text);
}

unsigned state_number(const struct gpu *gpu, const char *name)
{
    char text[TEXT_SIZE];

    state_read(gpu, name, text);
    return (unsigned)strtoul(text, NULL, 10);
}

#define GPUS_DIRECTORY "proc/driver/nvidia/gpus"

static struct gpu gpus[GPU_LIMIT];
static unsigned gpu_count;

struct gpu *gpu_at(unsigned index)
{
    return index < gpu_count ? &gpus[index] : NULL;
}

/* Any other GPU answers as the first board does. */
static const struct simulated_board *board_of(unsigned long device_id)
{
    for (const struct simulated_board *board = simulated_boards; board->model; board++)
        if (board->device_id == device_id)
            return board;
    return simulated_boards;
}

/* A container has the nodes of only its own GPUs. Where there are none, the real one makes them. */
static bool can_open(const struct gpu *gpu)
{
    char path[TEXT_SIZE];

    return access(root_path(path, "dev/nvidiactl"), F_OK) < 0 ||
           access(root_path(path, "dev/nvidia%u", gpu->minor), F_OK) == 0;
}

static void add_gpu(const char *address)
{
    static const char minor_label[] = "Device Minor:";
    char path[TEXT_SIZE], id[TEXT_SIZE], information[TEXT_SIZE];
    struct gpu *gpu = &gpus[gpu_count];

    if (gpu_count == GPU_LIMIT ||
        !text_read(root_path(path, "sys/bus/pci/devices/%s/device", address), id) ||
        !text_read(root_path(path, GPUS_DIRECTORY "/%s/information", address), information))
        return;
    const char *minor = strstr(information, minor_label),
               *excluded = strstr(information, "GPU Excluded:");
    *gpu = (struct gpu){.index = gpu_count,
                        .minor = minor ? (unsigned)strtoul(minor + strlen(minor_label), NULL, 10)
                                       : gpu_count,
                        .board = board_of(strtoul(id, NULL, 16)),
                        .whole = {gpu, -1}};
    snprintf(gpu->address, sizeof(gpu->address), "%.15s", address);
    for (int slice = 0; slice < MEMORY_SLICES; slice++)
        gpu->slices[slice] = (struct handle){gpu, slice};
    gpu_count +=
        !(excluded && strstr(excluded, "Yes")) && !state_has(gpu, "hidden") && can_open(gpu);
}

API(nvmlInit_v2, void)
{
    char path[TEXT_SIZE];
    struct dirent **names;

    if (state_has(NULL, "init-error"))
        return (enum result)state_number(NULL, "init-error");
    if (gpu_count > 0)
        return SUCCESS;
    /* With nothing to keep them open, each program starts the GPUs anew. */
    if (!state_has(NULL, "persistence"))
        sleep(state_number(NULL, "cold-start"));
    const int count = scandir(root_path(path, GPUS_DIRECTORY), &names, NULL, alphasort);
    if (count < 0)
        return DRIVER_NOT_LOADED;
    for (int i = 0; i < count; i++) {
        add_gpu(names[i]->d_name);
        free(names[i]);
    }
    free(names);
    return SUCCESS;
}
ALIAS(nvmlInit, nvmlInit_v2);

API(nvmlInitWithFlags, unsigned flags)
{
    return nvmlInit_v2();
}

API(nvmlShutdown, void)
{
    return SUCCESS;
}

__attribute__((visibility("default"))) const char *nvmlErrorString(unsigned result);
const char *nvmlErrorString(unsigned result)
{
    static const char *const texts[] = {
        [SUCCESS] = "Success",
        [INVALID_ARGUMENT] = "Invalid Argument",
        [NOT_SUPPORTED] = "Not Supported",
        [NOT_FOUND] = "Not Found",
        [DRIVER_NOT_LOADED] = "Driver Not Loaded",
        [TIMEOUT] = "Timeout",
        [CORRUPTED_INFOROM] = "Corrupted infoROM",
        [GPU_IS_LOST] = "GPU is lost",
        [RESET_REQUIRED] = "GPU requires reset",
        [IN_USE] = "In use by another client",
        [INSUFFICIENT_RESOURCES] = "Insufficient Resources",
    };

    return result < sizeof(texts) / sizeof(*texts) && texts[result] ? texts[result]
                                                                    : "Unknown Error";
}

API(nvmlSystemGetDriverVersion, char *version, unsigned size)
{
    char path[TEXT_SIZE], text[TEXT_SIZE];

    if (!text_read(root_path(path, "sys/module/nvidia/version"), text))
        return DRIVER_NOT_LOADED;
    snprintf(version, size, "%.*s", (int)strcspn(text, "\n"), text);
    return SUCCESS;
}

API(nvmlSystemGetNVMLVersion, char *version, unsigned size)
{
    char driver[32];
    const enum result result = nvmlSystemGetDriverVersion(driver, sizeof(driver));

    if (result == SUCCESS)
        snprintf(version, size, "12.%s", driver);
    return result;
}

API(nvmlSystemGetCudaDriverVersion_v2, int *version)
{
    *version = 12000;
    return SUCCESS;
}
ALIAS(nvmlSystemGetCudaDriverVersion, nvmlSystemGetCudaDriverVersion_v2);

API(nvmlDeviceGetCount_v2, unsigned *count)
{
    *count = gpu_count;
    return SUCCESS;
}

API(nvmlDeviceGetHandleByIndex_v2, unsigned index, struct handle **handle)
{
    if (index >= gpu_count)
        return INVALID_ARGUMENT;
    *handle = &gpus[index].whole;
    return state_has(&gpus[index], "lost") ? GPU_IS_LOST : SUCCESS;
}

/* "GPU-" or "MIG-", then the GPU's index, and an instance's first slice plus one. */
#define UUID_MIDDLE "-51a1-4a7e-8d00-"

API(nvmlDeviceGetUUID, const struct handle *handle, char *uuid, unsigned size)
{
    snprintf(uuid, size, "%s-%08x" UUID_MIDDLE "%012x", handle->slice < 0 ? "GPU" : "MIG",
             handle->gpu->index, (unsigned)(handle->slice + 1));
    return SUCCESS;
}

API(nvmlDeviceGetHandleByUUID, const char *uuid, struct handle **handle)
{
    const char *middle = strstr(uuid, UUID_MIDDLE);
    const unsigned long index = middle ? strtoul(uuid + strlen("GPU-"), NULL, 16) : GPU_LIMIT,
                        place = middle ? strtoul(middle + strlen(UUID_MIDDLE), NULL, 16) : 0;

    if (index >= gpu_count || place > MEMORY_SLICES)
        return NOT_FOUND;
    *handle = place > 0 ? &gpus[index].slices[place - 1] : &gpus[index].whole;
    return SUCCESS;
}

/* No event ever comes. */
API(nvmlEventSetCreate, void **set)
{
    *set = gpus;
    return SUCCESS;
}

API(nvmlEventSetFree, void *set)
{
    return SUCCESS;
}

API(nvmlDeviceRegisterEvents, const struct handle *handle, uint64_t types, void *set)
{
    return SUCCESS;
}

API(nvmlDeviceGetSupportedEventTypes, const struct handle *handle, uint64_t *types)
{
    *types = 0;
    return SUCCESS;
}

API(nvmlEventSetWait_v2, void *set, void *event, unsigned milliseconds)
{
    sleep((milliseconds + 999) / 1000);
    return TIMEOUT;
}

/* What clients ask for and the simulation does not use. To them, a missing function is a fault. */

API(nvmlDeviceGetFanSpeed, void)
{
    return NOT_SUPPORTED;
}

#define UNSUPPORTED(name) ALIAS(nvmlDeviceGet##name, nvmlDeviceGetFanSpeed)

UNSUPPORTED(AddressingMode);
UNSUPPORTED(ApplicationsClock);
UNSUPPORTED(ComputeMode);
UNSUPPORTED(DisplayActive);
UNSUPPORTED(GpuInstanceRemainingCapacity);
UNSUPPORTED(GpuOperationMode);
UNSUPPORTED(MemoryErrorCounter);
UNSUPPORTED(NvLinkRemotePciInfo_v2);
UNSUPPORTED(NvLinkState);
UNSUPPORTED(PerformanceState);
UNSUPPORTED(PowerUsage);
UNSUPPORTED(SupportedGraphicsClocks);
UNSUPPORTED(SupportedMemoryClocks);
UNSUPPORTED(Temperature);
UNSUPPORTED(TemperatureV);
UNSUPPORTED(UtilizationRates);
ALIAS(nvmlDeviceResetApplicationsClocks, nvmlDeviceGetFanSpeed);
ALIAS(nvmlDeviceSetApplicationsClocks, nvmlDeviceGetFanSpeed);
