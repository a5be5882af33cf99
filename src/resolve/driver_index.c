/* NVIDIA's releases.json: branches, each with its releases and their runfiles' URLs. It has no
 * hashes. */
#include "base/log.h"
#include "base/version.h"
#include "resolve/driver.h"
#include "resolve/index.h"

/* Returns whether the catalog lacked it. */
static bool add_release(struct arena *arena, const char *version, const struct arch *arch,
                        struct recipes *recipes)
{
    list_each (listed, &recipes->drivers) {
        if (listed->arch == arch && text_equal(listed->version, version)) {
            listed->data_center = true;
            return false;
        }
    }
    list_add(arena, &recipes->drivers,
             (struct driver_release){
                 .version = version, .arch = arch, .data_center = true, .tree = "tesla"});
    return true;
}

static int read_releases(const struct resolver *resolver, bool refresh, struct recipes *recipes)
{
    autoindex struct index index = {.place = recipes->release_index, .https_only = true};
    const char *saved = index_saved_path(resolver, &index);
    const struct node *root;
    size_t added = 0, seen = 0;

    index.name = saved;
    if (!refresh && access(saved, F_OK) < 0)
        return 0;
    TRY(refresh ? index_require(resolver, &index)
                : file_read(saved, DOCUMENT_SIZE_LIMIT, &index.text));
    TRY(node_parse_json(resolver->arena, index.name, buffer_text(&index.text), index.text.size,
                        &root));
    node_each (branch, root) {
        node_each (release, node_list(branch, "driver_info")) {
            const char *version = node_text(release, "release_version");
            seen++;
            node_each (runfile, node_map(release, "runfile_url"))
                if (arch_find(runfile->key) && version_is_numeric(version))
                    added +=
                        add_release(resolver->arena, version, arch_find(runfile->key), recipes);
        }
    }
    if (seen == 0)
        node_fail(root, "it lists no driver");
    TRY(node_status(root));
    if (refresh)
        log_line("refresh", "%zu releases; %zu runfiles are not in the built-in catalog", seen,
                 added);
    return index_keep(&index);
}

int drivers_extend(const struct resolver *resolver, bool refresh, struct recipes *recipes)
{
    int result = read_releases(resolver, refresh, recipes);

    if (result != -STATUS_INPUT || refresh)
        return result;
    log_warning(
        "%s\nThat cached list of drivers is damaged; `nvbuild list drivers --refresh` replaces it.",
        error_text());
    return 0;
}
