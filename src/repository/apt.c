/* The metadata for apt, from apt-ftparchive. */
#include "archive/writer.h"
#include "repository/repository.h"

#define ORIGIN "nvbuild"
#define SUITE "dists/stable"

/* apt asks for an index by the strongest hash that is listed. */
#define ONLY_SHA256                                                                                \
    "-oAPT::FTPArchive::MD5=false", "-oAPT::FTPArchive::SHA1=false",                               \
        "-oAPT::FTPArchive::SHA512=false"

static int write_index(struct arena *arena, const char *stage, int stage_fd, const char *arch)
{
    const char *plain = arena_printf(arena, SUITE "/main/binary-%s/Packages", arch);
    const char *packed = arena_printf(arena, "%s.gz", plain);
    autocompressor struct compressor *compressor = NULL;
    automapping struct mapping text = {0};

    TRY(indexer_run(
        arena, stage, plain, "apt-utils",
        TEXTS("apt-ftparchive", ONLY_SHA256, "--arch", arch, "packages", PACKAGES_DIRECTORY)));
    TRY(tree_map(stage_fd, plain, &text));
    autoclose int fd = TRY(tree_create(stage_fd, packed));
    TRY(compressor_open(compression_find("gzip"), fd, packed, 1, &compressor));
    TRY(compressor_write(compressor, text.data, text.size));
    TRY(compressor_finish(compressor));
    /* So a node that has the earlier InRelease, or a cache before it, still finds its index. */
    for (const char *const *path = TEXTS(plain, packed); *path; path++) {
        automapping struct mapping content = {0};
        TRY(tree_map(stage_fd, *path, &content));
        TRY(tree_write(stage_fd,
                       arena_printf(arena, "%s/by-hash/SHA256/%s", path_parent(arena, *path),
                                    sha256_of(content.data, content.size).hex),
                       content.data, content.size));
    }
    return 0;
}

static int apt_write_metadata(const struct repository *repository, const struct gpg_key *key,
                              const char *stage)
{
    struct arena *arena = repository->arena;
    autoclose int stage_fd = TRY(tree_open_root(stage));
    struct strings architectures = {0};

    list_each (package, &repository->packages)
        strings_add_once(arena, &architectures, package->arch->alias);
    strings_sort(&architectures);
    list_each (arch, &architectures)
        TRY(write_index(arena, stage, stage_fd, *arch));
    TRY(indexer_run(arena, stage, "Release", "apt-utils",
                    TEXTS("apt-ftparchive", ONLY_SHA256,
                          ("-oAPT::FTPArchive::Release::Origin=" ORIGIN),
                          ("-oAPT::FTPArchive::Release::Label=" ORIGIN),
                          "-oAPT::FTPArchive::Release::Suite=stable",
                          "-oAPT::FTPArchive::Release::Codename=stable",
                          "-oAPT::FTPArchive::Release::Components=main",
                          "-oAPT::FTPArchive::Release::Acquire-By-Hash=yes",
                          arena_printf(arena, "-oAPT::FTPArchive::Release::Architectures=%s",
                                       strings_join(arena, &architectures, " ")),
                          "release", SUITE)));
    return gpg_sign(arena, key, "--clearsign", path_join(arena, stage, "Release"),
                    path_join(arena, stage, SUITE "/InRelease"));
}

static int apt_write_subscription(const struct repository *repository, const struct gpg_key *key,
                                  const char *url, struct strings *paths)
{
    struct arena *arena = repository->arena;
    const char *lines = text_replace(arena, text_trim(arena, key->armored), "\n\n", "\n.\n");

    TRY(indexer_write(repository, "nvbuild.sources",
                      arena_printf(arena,
                                   "# For /etc/apt/sources.list.d\nTypes: deb\nURIs: %s\n"
                                   "Suites: stable\nComponents: main\nSigned-By:\n %s\n",
                                   url, text_replace(arena, lines, "\n", "\n ")),
                      paths));
    return indexer_write(
        repository, "nvbuild.conf",
        "// For /etc/apt/apt.conf.d. Without it, unattended-upgrades keeps each new kernel back.\n"
        "Unattended-Upgrade::Origins-Pattern { \"origin=" ORIGIN ",label=" ORIGIN "\"; };\n",
        paths);
}

const struct indexer apt_indexer = {
    .directory = "dists",
    .write_metadata = apt_write_metadata,
    .write_subscription = apt_write_subscription,
};
