#include "image/image.h"
#include "engine/test/test.h"

/* A node's disk is larger than its image. */
#define ROOM_TO_GROW (INT64_C(4) << 30)

struct image_test {
    struct vm_boot boot;
    struct vm_tools tools;
    struct disk disk;
    struct lock lock;
    int root_fd;
    X509 *own_certificate;
    struct checklist *checklist;
};

static void test_release(struct image_test *test)
{
    X509_free(test->own_certificate);
    close_fd(&test->root_fd);
    disk_close(&test->disk);
}

/* Only the directories that the test reads or writes, and those above them. */
static bool is_needed(const char *path)
{
    static const char *const directories[] = {
        "etc/",           "usr/lib/systemd/system/", METADATA_DIRECTORY "/",
        "var/lib/cloud/", CURRENT_LINK "/",          STORE_DIRECTORY "/"};
    const char *stored = after_prefix(path, STORE_DIRECTORY "/");

    /* The usual paths lead into each driver's own tree. */
    if (stored && strchr(stored, '/'))
        path = strchr(stored, '/') + 1;
    const size_t length = strlen(path);
    return list_any(directory, ARRAY(directories),
                    starts_with(path, *directory) ||
                        (strncmp(*directory, path, length) == 0 && (*directory)[length] == '/'));
}

static int read_metadata(struct image_test *test)
{
    struct arena *arena = test->boot.arena;
    autobuffer struct buffer text = {0};
    autobuffer struct buffer der = {0};
    const struct value *root;
    struct manifest manifest;
    int found = TRY(tree_read(test->root_fd, IMAGE_LOCK_PATH, DOCUMENT_SIZE_LIMIT, &text));

    TRY(tree_read(test->root_fd, METADATA_DIRECTORY "/" CERTIFICATE_NAME, DOCUMENT_SIZE_LIMIT,
                  &der));
    test->own_certificate = certificate_parse(buffer_text(&der), der.size);
    if (found) {
        TRY(value_parse_json(arena, IMAGE_LOCK_PATH, text.data, text.size, &root));
        return lock_from_value(root, &test->lock);
    }
    /* Some other tool made the image, and ran `nvbuild install` in it. */
    found = TRY(
        tree_read(test->root_fd, METADATA_DIRECTORY "/" MANIFEST_NAME, DOCUMENT_SIZE_LIMIT, &text));
    if (!found)
        return fail(STATUS_INPUT,
                    "%s has no driver from nvbuild\nName it as the `base` of `nvbuild image`.",
                    test->disk.name);
    TRY(manifest_parse(arena, MANIFEST_NAME, text.data, text.size, &manifest));
    test->lock = manifest.lock;
    return 0;
}

static void check_identity(const struct image_test *test)
{
    struct arena *arena = test->boot.arena;
    const char *fault = NULL;

    list_each (entry, &test->disk.unpacked)
        if (starts_with(entry->path, "etc/ssh/ssh_host_"))
            fault = entry->path;
    if (text_matches(tree_text(arena, test->root_fd, "etc/machine-id"), "^[0-9a-f]{32}$"))
        fault = "etc/machine-id is set";
    if (text_matches(tree_text(arena, test->root_fd, "etc/shadow"), "^[^:]+:[^!*]"))
        fault = "etc/shadow has an account that is not locked";
    test->checklist->group = "Offline";
    checklist_add(arena, test->checklist, fault ? CHECK_FAIL : CHECK_PASS,
                  "The image has no machine id, host key or password", fault);
}

/* The boot gets a new disk, which starts as the image. */
static int new_node(const struct image_test *test, const char *boot_kind, struct vm_boot *ret)
{
    struct arena *arena = test->boot.arena;
    const int64_t bytes = extent_of_file(test->disk.root.fd).size + ROOM_TO_GROW;

    *ret = test->boot;
    ret->boot_kind = boot_kind;
    ret->disk = arena_printf(arena, "%s/%s.qcow2", ret->directory, boot_kind);
    return disk_run(&test->disk,
                    TEXTS("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b",
                          path_name(test->disk.path), ret->disk,
                          arena_printf(arena, "%lld", (long long)bytes)),
                    NULL);
}

static int prepare(const struct context *context, const char *path, const char *model,
                   struct image_test *test)
{
    struct vm_boot *boot = &test->boot;
    const struct lock *lock = &test->lock;
    autobuffer struct buffer stand_in = {0};

    TRY(disk_open(boot->arena, path, boot->directory, is_needed, &test->disk));
    test->root_fd = TRY(tree_open_root(test->disk.tree));
    TRY(read_metadata(test));
    TRY(board_choose(&context->recipes, model, lock, boot));
    TRY(vm_find_tools(boot->arena, lock->arch, &test->tools));
    const bool is_own = lock->image.packages.count > 0;
    if (is_own)
        check_identity(test);
    boot->tools = &test->tools;
    boot->format = "image";
    boot->is_large = true;
    boot->kernel = lock_newest_kernel(lock, NULL)->release;
    boot->driver = lock->driver_version;
    boot->flavor = lock->modules == FLAVORS_PROPRIETARY ? FLAVORS_PROPRIETARY : FLAVORS_OPEN;
    boot->certificate = boot->certificate ?: test->own_certificate;
    TRY(guest_compile(context, lock, lock_newest_kernel(lock, NULL), &stand_in, NULL));
    TRY(vm_prepare_image(boot, test->root_fd, &stand_in, is_own, lock->image.secure_boot));
    return disk_save(&test->disk, 0);
}

int image_test_run(const struct context *context, const char *path, const char *model,
                   const struct vm_boot *shared, struct checklist *checklist)
{
    scoped(test_release) struct image_test test = {
        .boot = *shared, .disk = DISK_INIT, .root_fd = -1, .checklist = checklist};
    scoped(vm_cancel_aside) struct vm_aside idle = {.console_fd = -1};
    struct vm_boot node;

    TRY(prepare(context, path, model, &test));
    TRY(new_node(&test, "idle", &idle.boot));
    idle.boot.gpus = 0;
    if (test.boot.gpus > 0) {
        TRY(vm_start_aside(&idle));
        TRY(new_node(&test, "first", &node));
        checklist->group = "First boot";
        TRY(vm_run(&node, checklist));
        /* The rest would only repeat the failure, slowly. */
        if (checklist_count(checklist, CHECK_FAIL) > 0)
            return 0;
        node.boot_kind = "second";
        checklist->group = "Second boot";
        TRY(vm_run(&node, checklist));
    }
    checklist->group = "First boot with no GPU";
    return vm_finish_aside(&idle, checklist);
}
