/* The metadata for dnf, from createrepo_c, and the packages' signatures, from rpmsign. */
#include "repository/repository.h"

/* `dnf upgrade --security` and dnf-automatic pass over each package that has no such advisory. */
static const char *advisories_text(const struct repository *repository)
{
    autobuffer struct buffer text = {0};

    buffer_printf(&text, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<updates>\n");
    list_each (package, &repository->packages)
        if (package->is_indexed && package->identity.build_id)
            buffer_printf(
                &text,
                "<update from=\"nvbuild\" status=\"final\" type=\"security\" version=\"1\">"
                "<id>NVBUILD-%.12s</id><title>NVIDIA driver %s for %s</title>"
                "<pkglist><collection><package name=\"%s\" epoch=\"0\" version=\"%s\" "
                "release=\"%s\" arch=\"%s\"><filename>%s</filename></package>"
                "</collection></pkglist></update>\n",
                package->sha256, package->driver, package->kernel, package->name, package->version,
                package->revision, package->arch->name, package->file);
    return arena_printf(repository->arena, "%s</updates>\n", buffer_text(&text));
}

static int dnf_write_metadata(const struct repository *repository, const struct gpg_key *key,
                              const char *stage)
{
    struct arena *arena = repository->arena;
    const char *advisories = advisories_text(repository);

    TRY(indexer_run(arena, stage, NULL, "createrepo-c",
                    TEXTS("createrepo_c", "--quiet", "--no-database", ".")));
    TRY(file_write(path_join(arena, stage, "updateinfo.xml"), 0644, advisories,
                   strlen(advisories)));
    TRY(indexer_run(arena, stage, NULL, "createrepo-c",
                    TEXTS("modifyrepo_c", "updateinfo.xml", "repodata")));
    return gpg_sign(arena, key, "--detach-sign", path_join(arena, stage, "repodata/repomd.xml"),
                    path_join(arena, stage, "repodata/repomd.xml.asc"));
}

static int dnf_write_subscription(const struct repository *repository, const struct gpg_key *key,
                                  const char *url, struct strings *paths)
{
    struct strings unlisted = {0};

    TRY(indexer_write(repository, "key.asc", key->armored, &unlisted));
    return indexer_write(repository, "nvbuild.repo",
                         arena_printf(repository->arena,
                                      "# For /etc/yum.repos.d\n[nvbuild]\nname=NVIDIA drivers from "
                                      "nvbuild\nbaseurl=%s\ngpgkey=%s/key.asc\ngpgcheck=1\n"
                                      "repo_gpgcheck=1\nmetadata_expire=1h\n",
                                      url, url),
                         paths);
}

static int dnf_sign_package(struct arena *arena, const struct gpg_key *key, const char *path)
{
    return indexer_run(arena, path_parent(arena, path), NULL, "rpm",
                       TEXTS("rpmsign", "--addsign", "--key-id", key->fingerprint, "--define",
                             arena_printf(arena, "__gpg %s", key->program), path_name(path)));
}

const struct indexer dnf_indexer = {
    .directory = "repodata",
    .write_metadata = dnf_write_metadata,
    .write_subscription = dnf_write_subscription,
    .sign_package = dnf_sign_package,
};
