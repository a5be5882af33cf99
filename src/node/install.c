/* The agent's ways into the installer: install, update, add-package and remove-package. */
#include "base/log.h"
#include "base/pattern.h"
#include "base/process.h"
#include "base/tree.h"
#include "installer/packaged.h"
#include "installer/plan_text.h"
#include "node/commands.h"

/* It has one name, so that the next update removes what an interrupted one left. */
#define UNPACKED_DIRECTORY "var/lib/nvbuild-update"

enum {
    PLAN_LIMIT = 1 << 20
};

static int map_file(const void *context, const char *path, struct mapping *ret)
{
    autoclose int fd = tree_open_file(*(const int *)context, path, O_RDONLY);

    TRY(fd);
    TRY(mapping_open_whole(ret, fd, path));
    return 1;
}

static int hash_file(const void *context, const char *path, struct hash *ret)
{
    autoclose int fd = tree_open_file(*(const int *)context, path, O_RDONLY);

    TRY(fd);
    TRY(sha256_of_file(fd, path, ret));
    return 1;
}

static struct strings depends_of(const void *context, const char *path)
{
    const struct sysroot *root = context;

    return host_module_depends(&(struct host){root->arena, root->is_live ? "" : root->path, NULL},
                               path);
}

static int open_root(const struct host *host, struct sysroot *root)
{
    return sysroot_open(host->arena, *host->root ? host->root : "/", root);
}

static int install_tree(struct sysroot *root, const char *plan_text, int tree_fd, int image_fd,
                        const struct plan_options *options)
{
    struct plan plan;

    TRY(plan_parse(root->arena, plan_text, tree_fd, &plan));
    plan.source = (struct plan_source){&tree_fd, image_fd, map_file, hash_file, depends_of};
    TRY(installer_install(root, &plan, options));
    report_drivers(root->arena, &root->report);
    log_line("root", "%s: %zu files written, %zu removed", root->path, root->report.written.count,
             root->report.removed.count);
    return 0;
}

int node_install(const struct host *host, const char *tree, const char *file)
{
    autoclose int tree_fd = tree_open_root(tree);
    autosysroot struct sysroot root = {.fd = -1};
    autobuffer struct buffer text = {0};

    TRY(tree_fd);
    autoclose int image_fd = file_open(file);
    TRY(image_fd);
    TRY(fd_read_all(STDIN_FILENO, "the plan", PLAN_LIMIT, &text));
    TRY(open_root(host, &root));
    return install_tree(&root, buffer_text(&text), tree_fd, image_fd, &(struct plan_options){0});
}

/* The plan that `nvbuild bootstrap` would write for this unpacked tarball. */
static int plan_of_tree(struct arena *arena, int tree_fd, const char *file, const char **ret)
{
    const struct sysroot tree = {.arena = arena, .path = file, .fd = tree_fd};
    const struct node_index index = node_index_parse(arena, stored_index_text(&tree, "."));
    const struct strings kernels = shipped_kernels(arena, &index.modules);
    struct hash signer;

    if (!index.os_id || !sysroot_has(&tree, AGENT_PATH))
        return fail(STATUS_INPUT,
                    "%s is no tarball of nvbuild, or is one of the first release\n"
                    "Build with --format tar, or use `nvbuild install`.",
                    file);
    const int is_signed = sysroot_hash(&tree, METADATA_DIRECTORY "/" CERTIFICATE_NAME, &signer);
    TRY(is_signed);
    *ret = arena_printf(
        arena, "system %s %s %s\ntree\nkernel %s\n%s%s\nlink " ENABLING_LINK " " ENABLING_TARGET,
        index.os_id, index.os_version, index.arch, strings_join(arena, &kernels, "\nkernel "),
        is_signed ? "signer " : "", signer.hex);
    return 0;
}

static int unpack_and_install(struct sysroot *root, int fd, const char *file, bool force)
{
    struct arena *arena = root->arena;
    autoclose int tree_fd = tree_make_directories(root->fd, UNPACKED_DIRECTORY);
    const char *tar, *zstd, *plan;

    TRY(tree_fd);
    TRY(program_require(arena, "tar", "tar", &tar));
    TRY(program_require(arena, "zstd", "zstd", &zstd));
    const char *argv[] = {tar,  "--use-compress-program", zstd, "-xpf", "-",
                          "-C", "/proc/self/fd/3",        NULL};
    lseek(fd, 0, SEEK_SET);
    TRY(process_expect_of(
        arena, (struct process){.argv = argv, .input_fd = fd, .extra_fd = tree_fd}, NULL));
    TRY(plan_of_tree(arena, tree_fd, file, &plan));
    return install_tree(root, plan, tree_fd, fd,
                        &(struct plan_options){.force = force, .minds_next_kernel = true});
}

int node_update(const struct host *host, const char *file, const char *sha256, bool force)
{
    autosysroot struct sysroot root = {.fd = -1};
    struct hash found;

    if (!text_has_form(sha256, "[0-9a-fA-F]{64}"))
        return fail(STATUS_USAGE, "\"%s\" is no SHA-256\nTake the tarball's from SHA256SUMS.",
                    sha256);
    autoclose int fd = file_snapshot(file);
    TRY(fd);
    TRY(sha256_of_file(fd, file, &found));
    if (!text_equal(found.hex, text_lower(host->arena, sha256)))
        return fail(STATUS_INPUT, "%s has the SHA-256 %s, and not %s\nDownload it again.", file,
                    found.hex, sha256);
    TRY(open_root(host, &root));
    autoclose int parent_fd =
        tree_make_directories(root.fd, path_parent(host->arena, UNPACKED_DIRECTORY));
    TRY(parent_fd);
    tree_remove(parent_fd, path_name(UNPACKED_DIRECTORY));
    const int result = unpack_and_install(&root, fd, file, force);
    tree_remove(parent_fd, path_name(UNPACKED_DIRECTORY));
    TRY(result);
    list_each (command, &root.report.commands)
        log_note("to finish, run: %s", *command);
    return 0;
}

int node_package(const struct host *host, const char *name, bool is_added)
{
    autosysroot struct sysroot root = {.fd = -1};

    if (!text_is_word(name))
        return fail(STATUS_USAGE, "\"%s\" cannot be a directory of /" STORE_DIRECTORY, name);
    TRY(open_root(host, &root));
    TRY(is_added ? packaged_add(&root, name) : packaged_remove(&root, name));
    if (!text_equal(root.report.from, root.report.to))
        report_drivers(host->arena, &root.report);
    return 0;
}
