/* Two boots at once. One alone leaves a core idle while its firmware runs or its units wait. */
#include "base/capacity.h"
#include "base/task.h"
#include "vm/parts.h"

#define CHECKLIST_NAME "checklist"

/* What the QEMU of a node image keeps resident, with room to spare. */
static const int64_t boot_bytes = INT64_C(3) << 30;

static int run_and_save(const void *context)
{
    const struct vm_boot *boot = context;
    struct checklist checklist = {0};
    autobuffer struct buffer text = {0};

    TRY(vm_run(boot, &checklist));
    buffer_printf(&text, "begin\n");
    list_each (check, &checklist.checks)
        buffer_printf(&text, "%s\t%s\t%s\n", check_result_names[check->result], check->name,
                      check->detail);
    return file_write(boot_path(boot, CHECKLIST_NAME), 0600, text.data, text.size);
}

/* The firmware writes to its variables, so each VM needs a copy. */
static int move_aside(struct vm_boot *boot)
{
    autobuffer struct buffer variables = {0};

    TRY(file_read(boot_path(boot, VARIABLES_NAME), VARIABLES_LIMIT, &variables));
    boot->directory = boot_path(boot, "aside");
    boot->is_aside = true;
    TRY(make_directories(boot->directory, 0700));
    return file_write(boot_path(boot, VARIABLES_NAME), 0600, variables.data, variables.size);
}

int vm_run_both(const struct vm_boot *boot, const struct vm_boot *other, const char *other_group,
                struct checklist *checklist)
{
    if (room_for(boot_bytes) < 2) {
        TRY(vm_run(boot, checklist));
        checklist->group = other_group;
        return vm_run(other, checklist);
    }
    struct vm_boot aside = *other;
    autoclose int console_fd = file_in_memory(NULL, 0);
    autobuffer struct buffer results = {0};
    autotask struct task task = {0};

    TRY(console_fd);
    aside.log_fd = console_fd;
    TRY(move_aside(&aside));
    TRY(task_start(&task, run_and_save, &aside));
    TRY(vm_run(boot, checklist));
    const int status = task_wait(&task);
    TRY(extent_copy(extent_of_file(console_fd), "the console log", other->log_fd));
    TRY(status);
    TRY(file_read(boot_path(&aside, CHECKLIST_NAME), (size_t)2 * RESULTS_LIMIT, &results));
    checklist->group = other_group;
    checklist_read(boot->arena, checklist, buffer_text(&results));
    return 0;
}
