
#include "engine/context.h"
#include "import/kernel_tree.h"

enum {
    PASSPHRASE_LIMIT = 4096
};

int signing_passphrase(struct arena *arena, const char *path, const char **ret)
{
    autobuffer struct buffer text = {0};

    *ret = env_text("NVBUILD_PASSPHRASE") ?: env_text("KBUILD_SIGN_PIN");
    if (!path)
        return 0;
    TRY(file_read(path, PASSPHRASE_LIMIT, &text));
    *ret = text_before(arena, text.data, "\r\n");
    return **ret ? 0
                 : fail(STATUS_INPUT, "the first line of %s is empty\nPut the passphrase there.",
                        path);
}

int signing_default_directory(struct arena *arena, const char **ret)
{
    *ret = xdg_directory(arena, "XDG_STATE_HOME", ".local/state");
    if (!*ret)
        return fail(STATUS_USAGE, "there is no home directory to keep a signing key in\n"
                                  "Set XDG_STATE_HOME, or pass --key.");
    return 0;
}

void signing_explain_enrollment(const char *certificate_path)
{
    log_note("under Secure Boot, enroll it on each node: mokutil --import %s", certificate_path);
}

static int ensure_default_key(const char *directory, const char *key, const char *certificate)
{
    if (make_directories(directory, 0700) < 0)
        return fail(STATUS_OTHER,
                    "cannot keep a signing key: %s\n"
                    "Set XDG_STATE_HOME, or pass --key.",
                    error_text());
    /* Two first builds must end up with one key. */
    autoclose int directory_fd = TRY(tree_open_root(directory));
    TRY(file_lock(directory_fd, LOCK_EX, directory));
    bool exists = access(key, F_OK) == 0;
    if (!exists)
        TRY(key_generate(key, certificate, DEFAULT_KEY_NAME, NULL, KEY_BITS));
    log_line("key", "%s%s", key, exists ? "" : " (new)");
    signing_explain_enrollment(certificate);
    if (env_text("CI"))
        log_warning("CI is set, and this is the default key: a fresh runner makes a new one, which "
                    "no node trusts. Pass --key.");
    return 0;
}

static int warn_of_other_key(const struct tree_key *own, const struct signer *signer)
{
    autocertificate X509 *certificate = NULL;

    if (!own->certificate)
        return 0;
    TRY(certificate_load(own->certificate, &certificate));
    if (X509_cmp(certificate, signer->certificate) != 0)
        log_warning(
            "this is not the key of the kernel tree, whose kernel %s it unless it was built "
            "to trust it",
            own->forced ? "refuses" : "does not know");
    return 0;
}

int signing_load(struct arena *arena, const struct signing_options *options,
                 const char *kernel_tree, struct signer *signer)
{
    const char *key = options->key, *certificate = options->certificate, *passphrase, *directory;
    struct tree_key own = {0};
    struct kernel_tree tree;

    if (options->is_unsigned)
        return 0;
    if (!key && certificate)
        return fail(STATUS_USAGE, "--cert needs the --key that belongs to it");
    if (kernel_tree) {
        TRY(kernel_tree_open(arena, kernel_tree, &tree));
        own = kernel_tree_key(arena, &tree);
    }
    if (!key && own.key) {
        key = own.key;
        certificate = own.certificate;
        log_line("key", "the kernel tree's own");
    }
    if (!key) {
        TRY(signing_default_directory(arena, &directory));
        key = path_join(arena, directory, KEY_FILE_NAME);
        TRY(ensure_default_key(directory, key, path_join(arena, directory, CERTIFICATE_FILE_NAME)));
    }
    TRY(signing_passphrase(arena, options->passphrase_file, &passphrase));
    TRY(signer_load(signer, key, certificate, passphrase));
    TRY(warn_of_other_key(&own, signer));
    if (!signer_is_rsa(signer))
        log_warning("ECDSA signatures are random, so this build will not be reproducible");
    return 1;
}
