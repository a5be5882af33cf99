#include "engine/test/test.h"

#include "image/disk.h"
#include "installer/settle.h"
#include "pack/packages.h"
#include "pack/plan.h"
#include "verify/verify.h"

/* The packages that a node installs together, from any one of them. */

#define TOGETHER "Put them into one directory, under the names that nvbuild gave them."

static bool has_part(struct arena *arena, const struct manifest *build, const struct manifest *own)
{
    struct manifest part = *build;

    part.part = own->part;
    if (build->format != own->format || package_check_ids(&part, "") < 0)
        return false;
    return text_equal(part_file_name(arena, &part, ""), part_file_name(arena, own, ""));
}

/* The metapackage beside `path` that has this package in its build; of several, the latest. */
static int package_set_find_build(struct arena *arena, const char *path,
                                  const struct manifest *manifest, const char **ret)
{
    const char *directory = path_parent(arena, path);
    const char *start =
        arena_printf(arena, PACKAGE_NAME_START "%s-%s-", manifest->lock.driver_version,
                     flavors_name(manifest->lock.modules));
    autoclose int fd = TRY(tree_open_root(directory));
    int64_t latest = -1;

    strings_each (name, tree_list(arena, fd, ".")) {
        autoartifact struct artifact other = ARTIFACT_INIT;
        const char *file = path_join(arena, directory, name);
        if (starts_with(name, start) && ends_with(name, manifest->format->suffix) &&
            artifact_open(arena, file, ARTIFACT_METADATA, &other) == 0 && other.manifest.build_id &&
            has_part(arena, &other.manifest, manifest) &&
            other.manifest.lock.package_serial > latest) {
            latest = other.manifest.lock.package_serial;
            *ret = file;
        }
    }
    if (latest >= 0)
        return 0;
    return fail(STATUS_INPUT,
                "%s boots only with the other packages of its build, and its metapackage %s* is "
                "missing\n" TOGETHER,
                path, start);
}

/* From a metapackage: the files of its build's parts, which must lie beside `path`. */
static int package_set_find(struct arena *arena, const char *path, const struct manifest *manifest,
                            struct strings *ret)
{
    const struct parts parts = parts_of(arena, &manifest->lock, manifest->format);
    struct manifest one = *manifest;

    list_each (part, &parts) {
        if (part->kind == PART_META || part->kind == PART_RELEASE)
            continue;
        one.part = *part;
        TRY(package_check_ids(&one, path));
        const char *file =
            path_join(arena, path_parent(arena, path), part_file_name(arena, &one, ""));
        if (access(file, F_OK) < 0)
            return fail(
                STATUS_INPUT,
                "%s boots only with the other packages of its build, and %s is missing\n" TOGETHER,
                path, file);
        list_add(arena, ret, file);
    }
    return 0;
}

/* Unpacks one into a scratch root, and does what its script would. */
static int package_install(struct arena *arena, const struct artifact *package, const char *root)
{
    const struct manifest *manifest = &package->manifest;
    autosysroot struct sysroot opened = {.fd = -1};

    TRY(sysroot_open(arena, root, &opened));
    opened.is_scratch = true;
    TRY(manifest->format->deploy(package, opened.fd));
    /* The modules come last. */
    return manifest->part.kind == PART_MODULES
               ? packaged_add(&opened, native_package_of(arena, manifest, 0).name)
               : 0;
}

struct test {
    struct arena *arena;
    const struct test_options *options;
    struct test_result *result;
    struct context context;
    bool is_image, try_kvm;
    bool is_refused; /* by verify, or as no format to boot */
    struct artifact artifact;
    LIST(struct artifact *) packages; /* of its build, if it is a package */
    struct vm_tools tools;
    struct work_directory work;
    struct vm_boot boot; /* what all boots share */
};

static void test_release(struct test *test)
{
    X509_free(test->boot.certificate);
    close_fd(&test->boot.log_fd);
    work_directory_remove(&test->work);
    artifact_close(&test->artifact);
    list_each (package, &test->packages)
        artifact_close(*package);
    context_close(&test->context);
}

/* Only for what nvbuild can never boot, and not for a file that a mirror lacks today. */
static int skip_or_refuse(struct test *test, const char *reason)
{
    if (!test->options->allows_skip)
        return fail(STATUS_TARGET, "%s", reason);
    checklist_add(test->arena, &test->result->checklist, CHECK_SKIP, "The artifact boots",
                  text_before(test->arena, reason, "\n"));
    return 0;
}

/* --cert is what the nodes trust; without it, they trust the artifact's own. */
static int choose_certificate(struct test *test)
{
    automapping struct mapping der = {0};

    if (test->boot.certificate)
        return 0;
    int found = artifact_map_metadata(&test->artifact, CERTIFICATE_NAME, &der);
    if (found > 0)
        test->boot.certificate = certificate_parse(der.data, der.size);
    return found;
}

static int check_testable(struct test *test)
{
    const struct artifact *artifact = &test->artifact;
    const struct format *format = artifact->manifest.format;
    struct plan plan = {0};

    test->boot.format = format->name;
    test->boot.is_large = format->needs_large_guest;
    test->boot.verity = artifact->verity.root_hash != NULL;
    if (format->plan_install)
        TRY(plan_make(test->arena, artifact, false, &plan));
    if (test->boot.bare && !plan.is_extension)
        return fail(STATUS_USAGE, "--bare is for a sysext");
    test->is_refused = !format->plan_install && !format->deploy;
    if (test->is_refused)
        return skip_or_refuse(test,
                              format->boot_refusal ?: "`nvbuild test` does not boot this format");
    if (format->deploy && artifact->container == CONTAINER_DIRECTORY)
        return fail(STATUS_USAGE, "%s is an unpacked copy\nTest the artifact's own file.",
                    artifact->name);
    return 0;
}

/* Nothing that a failed artifact says is acted on: its lock chooses what is fetched and run. */
static int open_verified(struct test *test, const char *path, struct artifact *artifact)
{
    struct arena *arena = test->arena;
    struct verdict verdict;

    TRY(artifact_open(arena, path, ARTIFACT_CONTENT, artifact));
    TRY(verify_artifact(arena, artifact, test->boot.certificate, &verdict));
    const struct fault *first = verdict.faults.count > 0 ? verdict.faults.items : NULL;
    checklist_add(arena, &test->result->checklist, first ? CHECK_FAIL : CHECK_PASS,
                  path == test->options->path
                      ? "The artifact passes verify"
                      : arena_printf(arena, "%s passes verify", path_name(path)),
                  first ? arena_printf(arena, "%s: %s", first->path, first->message) : NULL);
    list_each (gap, &verdict.not_checked)
        checklist_add(arena, &test->result->checklist, CHECK_SKIP,
                      "Not checked before the boot, which decides", *gap);
    test->is_refused |= first != NULL;
    return 0;
}

/* They are held to the named one's certificate. */
static int open_packages(struct test *test)
{
    struct strings paths = {0};

    TRY(package_set_find(test->arena, test->options->path, &test->artifact.manifest, &paths));
    list_each (path, &paths) {
        struct artifact *package = arena_copy(test->arena, ARTIFACT_INIT);
        list_add(test->arena, &test->packages, package);
        TRY(open_verified(test, *path, package));
    }
    return 0;
}

/* A part's package does not know its build, so the metapackage stands in for it. */
static int open_build(struct test *test)
{
    const char *path = test->options->path;

    TRY(package_check_ids(&test->artifact.manifest, path));
    if (test->artifact.manifest.build_id)
        return 0;
    TRY(package_set_find_build(test->arena, path, &test->artifact.manifest, &path));
    artifact_close(&test->artifact);
    return open_verified(test, path, &test->artifact);
}

static int open_artifact(struct test *test)
{
    const struct manifest *manifest = &test->artifact.manifest;

    test->result->checklist.group = "Offline";
    TRY(open_verified(test, test->options->path, &test->artifact));
    if (!test->is_refused && manifest->part.kind != PART_WHOLE)
        TRY(open_build(test));
    if (!test->is_refused)
        TRY(check_testable(test));
    if (test->is_refused)
        return 0;
    TRY(board_choose(&test->context.recipes, test->options->model, &manifest->lock, &test->boot));
    TRY(choose_certificate(test));
    if (manifest->part.kind != PART_WHOLE)
        TRY(open_packages(test));
    return vm_find_tools(test->arena, manifest->lock.arch, &test->tools);
}

static int prepare(struct test *test, const struct context_options *sources)
{
    const char *script = test->options->script, *certificate = test->options->certificate;
    autobuffer struct buffer text = {0};

    if (script)
        TRY(file_read(script, SMALL_FILE_LIMIT, &text));
    test->boot.script = text_replace(test->arena, buffer_text(&text), "\r\n", "\n");
    TRY(context_open(test->arena, sources, &test->context));
    TRY(certificate_load(certificate, &test->boot.certificate));
    if (test->is_image &&
        (test->context.request.os || test->context.request.kernels.count > 0 || test->boot.bare))
        return fail(STATUS_USAGE,
                    "an image boots its own system, so --os, --kernel and --bare do not apply");
    if (!test->is_image)
        TRY(open_artifact(test));
    if (test->is_refused)
        return 0;
    TRY(work_directory_create(test->arena, &test->context.cache, &test->work));
    test->boot.log_fd =
        context_open_log(&test->context, test->options->log, &test->work, &test->result->log);
    return test->boot.log_fd;
}

/* Puts the artifact into the guest as its users would. */
static int deploy(const struct test *test, const char *root)
{
    static const char block[] = "blacklist nouveau\n";
    struct arena *arena = test->arena;
    const struct artifact *artifact = &test->artifact;
    const struct format *format = artifact->manifest.format;
    struct install_report installed;

    if (format->plan_install)
        return install_artifact(
            arena, artifact, root,
            (struct install_options){.is_bare = test->boot.bare, .force = true, .is_scratch = true},
            &installed);
    list_each (package, &test->packages)
        TRY(package_install(arena, *package, root));
    if (test->packages.count > 0)
        return 0;
    autoclose int root_fd = TRY(tree_open_root(root));
    TRY(tree_write_text(root_fd, "etc/modprobe.d/nouveau.conf", block));
    return format->deploy(artifact, root_fd);
}

static int boot_once(struct test *test, const struct lock *lock, const struct lock_kernel *kernel,
                     enum flavors flavor)
{
    struct arena *arena = test->arena;
    autowork struct work_directory work = WORK_DIRECTORY_INIT;
    struct vm_boot boot = test->boot;

    test->result->checklist.group =
        arena_printf(arena, "%s, %s modules", kernel->release, flavors_name(flavor));
    if (!guest_is_locked(lock, kernel))
        return skip_or_refuse(
            test, arena_printf(arena,
                               "there is no guest or no bootable kernel for %s\n"
                               "A recipe names them under `guest` and `kernel.image_packages`; a "
                               "--kernel-tree has none.",
                               kernel->release));
    TRY(work_directory_create(arena, &test->context.cache, &work));
    const char *root = path_join(arena, work.path, "root");
    TRY(guest_provide(&test->context, &test->tools, lock, kernel, root));
    const int status = deploy(test, root);
    if (status == -STATUS_TARGET && test->artifact.manifest.format->deploy &&
        test->packages.count == 0)
        return skip_or_refuse(test, arena_strdup(arena, error_text()));
    TRY(status);
    boot.directory = work.path;
    boot.kernel = kernel->release;
    boot.driver = lock->driver_version;
    boot.flavor = flavor;
    boot.needs = lock->guest_boot;
    boot.settings = &test->artifact.manifest.lock.settings;
    TRY(vm_prepare_guest(&boot));
    /* The VM reads a packed copy, and its firmware uses only one core. */
    autotask struct task cleaning = {0};
    TRY(task_start(&cleaning, remove_tree, root));
    return vm_run(&boot, &test->result->checklist);
}

static int boot_flavors(struct test *test, const struct lock *lock,
                        const struct lock_kernel *kernel)
{
    flavors_each (flavor, test->artifact.manifest.lock.modules)
        TRY(boot_once(test, lock, kernel, flavor));
    return 0;
}

/* A NULL `os` means the artifact's. */
static int resolve_and_boot(struct test *test, const char *os, const char *kernel)
{
    struct lock lock;

    TRY(resolve_guest(&test->context.resolver, &test->artifact.manifest.lock, os, kernel, &lock));
    return boot_flavors(test, &lock, &lock.kernels.items[0]);
}

/* Boots the artifact's kernels that `wanted` allows; NULL allows all. Returns how many. */
static int boot_kernels(struct test *test, const char *wanted)
{
    const struct lock *lock = &test->artifact.manifest.lock;
    int count = 0;

    list_each (kernel, &lock->kernels) {
        if (wanted && !kernel_matches(wanted, kernel->release, kernel->version))
            continue;
        /* No archive has the kernel of a --kernel-tree. */
        TRY(guest_is_locked(lock, kernel) || text_equal(kernel->flavor, "local")
                ? boot_flavors(test, lock, kernel)
                : resolve_and_boot(test, NULL, kernel->release));
        count++;
    }
    return count;
}

static int boot_all(struct test *test)
{
    const struct lock *own = &test->artifact.manifest.lock;
    const struct strings *wanted = &test->context.request.kernels;
    const char *os = test->context.request.os;
    const bool is_own_os =
        os_matches(test->arena, os, own->os_id, own->os_version, own->os_codename);

    if (wanted->count == 0)
        return is_own_os ? boot_kernels(test, NULL)
                         : fail(STATUS_USAGE, "with another --os, name its --kernel too");
    list_each (kernel, wanted) {
        int count = TRY(is_own_os ? boot_kernels(test, *kernel) : 0);
        if (count == 0)
            TRY(resolve_and_boot(test, is_own_os ? NULL : os, *kernel));
    }
    return 0;
}

int test_run(struct arena *arena, const struct context_options *sources,
             const struct test_options *options, struct test_result *ret)
{
    scoped(test_release) struct test test = {
        .arena = arena,
        .options = options,
        .result = ret,
        .context = CONTEXT_INIT,
        .try_kvm = options->try_kvm,
        .is_image = disk_detect(options->path),
        .artifact = ARTIFACT_INIT,
        .work = WORK_DIRECTORY_INIT,
        .boot = {.arena = arena,
                 .tools = &test.tools,
                 .bare = options->bare,
                 .gpus = options->gpus,
                 .timeout_seconds = options->timeout_seconds,
                 .try_kvm = &test.try_kvm,
                 .log_fd = -1},
    };

    *ret = (struct test_result){0};
    TRY(prepare(&test, sources));
    test.boot.directory = test.work.path;
    if (test.is_refused)
        return 0;
    return test.is_image ? image_test_run(&test.context, options->path, options->model, &test.boot,
                                          &ret->checklist)
                         : boot_all(&test);
}
