#include "crypto/openpgp.h"
#include "repository/repository.h"

int gpg_key_find(struct arena *arena, const char *name, struct gpg_key *ret)
{
    autobuffer struct buffer listing = {0};
    autobuffer struct buffer armored = {0};

    TRY(program_require(arena, "gpg", "gpg", &ret->program));
    TRY(process_filter((struct process){.argv = TEXTS(ret->program, "--batch", "--with-colons",
                                                      "--list-secret-keys", "--", name)},
                       "", 0, &listing));
    const struct strings found = openpgp_listed_keys(arena, buffer_text(&listing));
    if (found.count == 0)
        return fail(STATUS_INPUT,
                    "gpg has no secret key \"%s\"\nImport it with `gpg --import`, or make one with "
                    "`gpg --quick-generate-key NAME rsa4096 sign never`.",
                    name);
    if (found.count > 1)
        return fail(STATUS_USAGE, "--gpg-key \"%s\" fits several keys\nName one of %s.", name,
                    strings_join_words(arena, &found, "or"));
    ret->fingerprint = found.items[0];
    TRY(process_filter(
        (struct process){.argv = TEXTS(ret->program, "--batch", "--armor", "--no-emit-version",
                                       "--export-options=export-minimal", "--export",
                                       ret->fingerprint)},
        "", 0, &armored));
    ret->armored = arena_strdup(arena, buffer_text(&armored));
    return *ret->armored ? 0 : fail(STATUS_OTHER, "gpg cannot export the key %s", ret->fingerprint);
}

int gpg_sign(struct arena *arena, const struct gpg_key *key, const char *how, const char *path,
             const char *signed_path)
{
    const struct process gpg = {
        .argv = TEXTS(key->program, "--batch", "--yes", "--armor", "--digest-algo=SHA512",
                      "--local-user", key->fingerprint, "--output", signed_path, how, "--", path),
        .prepare = use_system_umask};

    if (process_expect_of(arena, gpg, NULL) == 0)
        return 0;
    TRY(interrupt_check());
    return fail(STATUS_OTHER, "%s\nIf the key has a passphrase, unlock it in gpg-agent first.",
                error_text());
}

int gpg_check(struct arena *arena, const struct gpg_key *key, const char *scratch, const char *name,
              const struct buffer *message, struct buffer *ret)
{
    const char *path = path_join(arena, scratch, "key.gpg");
    struct openpgp_trust trust = {.keyrings = strings_of(arena, path), .allow_expired_keys = true};
    autobuffer struct buffer armored = {0};
    autobuffer struct buffer keyring = {0};

    buffer_printf(&armored, "%s", key->armored);
    TRY(keyring_convert(arena, &armored, &keyring, &trust.fingerprints));
    TRY(file_write(path, 0644, keyring.data, keyring.size));
    const int result = openpgp_verify(&trust, name, message, ret);
    if (result != -STATUS_INPUT)
        return result;
    return fail(STATUS_INPUT,
                "the key %s has not signed %s as it is now\nCheck --gpg-key. To change keys, pass "
                "--force, which trusts all that the file lists.",
                key->fingerprint, name);
}
