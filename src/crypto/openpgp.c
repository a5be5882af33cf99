#include "crypto/openpgp.h"

struct gpgv_status {
    bool trusted, bad, is_from_future;
    int plaintexts;
    struct strings others; /* signatures that do not count, each with the reason */
};

static bool is_pinned(const struct openpgp_trust *trust, const char *fingerprint)
{
    return list_any(pinned, &trust->fingerprints, strcasecmp(*pinned, fingerprint) == 0);
}

/* Reads gpgv's status lines, as doc/DETAILS in GnuPG's source defines them. */
static struct gpgv_status read_status(struct arena *arena, const struct openpgp_trust *trust,
                                      const char *status)
{
    struct gpgv_status found = {0};
    bool good = false;

    strings_each (line, text_split(arena, status, "\n")) {
        struct strings words = text_split(arena, line, " ");
        if (words.count < 3 || !text_equal(words.items[0], "[GNUPG:]"))
            continue;
        const char *keyword = words.items[1], *key = words.items[2], *reason = NULL;
        /* An expired or revoked key gets VALIDSIG too, but no GOODSIG before it. */
        if (text_equal(keyword, "VALIDSIG") && good) {
            /* Checked here, as gpgv would also refuse the old keys that certify themselves so. */
            bool is_weak = words.count < 10 || word_in(words.items[9], "1 2 3");
            key = words.items[words.count - 1];
            found.trusted |= !is_weak && is_pinned(trust, key);
            reason = is_weak ? "signed with SHA-1 or MD5" : "is not pinned by the recipe";
        } else if (text_equal(keyword, "ERRSIG")) {
            int64_t made;
            found.is_from_future |=
                words.count > 6 && text_to_number(words.items[6], 10, &made) && made > time(NULL);
            reason = "is not in the keyring";
        } else if (word_in(keyword, "EXPSIG EXPKEYSIG REVKEYSIG")) {
            reason = "is expired or revoked";
        }
        if (word_in(keyword, "GOODSIG VALIDSIG BADSIG ERRSIG EXPSIG EXPKEYSIG REVKEYSIG"))
            good = text_equal(keyword, "GOODSIG") ||
                   (trust->allow_expired_keys && text_equal(keyword, "EXPKEYSIG"));
        if (reason)
            strings_printf(arena, &found.others, "Key %s %s.", key, reason);
        found.bad |= text_equal(keyword, "BADSIG");
        found.plaintexts += text_equal(keyword, "PLAINTEXT");
    }
    return found;
}

int openpgp_check_status(const struct openpgp_trust *trust, const char *name, const char *status,
                         int plaintexts)
{
    autoarena struct arena arena = {0};
    struct gpgv_status found = read_status(&arena, trust, status);

    if (found.bad || found.plaintexts != plaintexts || (!found.trusted && !found.others.count))
        return fail(STATUS_INPUT,
                    "%s has a bad signature\n"
                    "It was altered or damaged on the way; try another mirror.",
                    name);
    if (!found.trusted && found.is_from_future)
        return fail(
            STATUS_OTHER,
            "%s was signed at a time that this machine's clock has not reached\nSet the clock.",
            name);
    if (!found.trusted)
        return fail(STATUS_INPUT,
                    "%s has no signature by a trusted key\n%s\n"
                    "Update the keyring, or pass --keyring FILE.",
                    name, strings_join(&arena, &found.others, "\n"));
    return 0;
}

static int make_command(struct arena *arena, const struct openpgp_trust *trust, struct strings *ret)
{
    const char *gpgv;

    TRY(program_require(arena, "gpgv", "gpgv", &gpgv));
    strings_add(arena, ret, gpgv, "--status-fd", "3");
    size_t without_keyrings = ret->count;
    list_each (keyring, &trust->keyrings) {
        /* gpgv looks for a relative path in its home directory. */
        autofree char *path = realpath(*keyring, NULL);
        if (path)
            strings_add(arena, ret, "--keyring", arena_strdup(arena, path));
    }
    if (ret->count == without_keyrings)
        return fail(STATUS_OTHER,
                    "no keyring to check the archive with: looked for %s\n"
                    "Install %s, or pass --keyring FILE.",
                    strings_join(arena, &trust->keyrings, ", "),
                    trust->keyring_package ?: "the archive's keyring");
    return 0;
}

/* `process` has all but the command and the status descriptor. */
static int run_gpgv(const struct openpgp_trust *trust, const char *name, struct process process,
                    const char *const *arguments, int plaintexts)
{
    autoarena struct arena arena = {0};
    autobuffer struct buffer status = {0};
    autobuffer struct buffer messages = {0};
    autoclose int status_fd = TRY(file_in_memory(NULL, 0));
    struct strings argv = {0};

    TRY(make_command(&arena, trust, &argv));
    strings_add_all(&arena, &argv, arguments);
    process.argv = argv.items;
    process.extra_fd = status_fd;
    /* Its exit status is no guide: one signature by an unknown key makes it fail. */
    process.on_line = collect_lines;
    process.line_context = &messages;
    int exit_status = TRY(process_run(&process));
    TRY(fd_read_back(status_fd, "gpgv's output", SMALL_FILE_LIMIT, &status));
    if (exit_status >= PROCESS_NOT_STARTED)
        return fail(STATUS_OTHER, "gpgv could not check %s\n%.500s", name, buffer_text(&messages));
    return openpgp_check_status(trust, name, buffer_text(&status), plaintexts);
}

int openpgp_verify(const struct openpgp_trust *trust, const char *name,
                   const struct buffer *message, struct buffer *ret)
{
    if (!starts_with(buffer_text(message), "-----BEGIN PGP SIGNED MESSAGE-----"))
        return fail(STATUS_INPUT,
                    "%s is not a signed index\n"
                    "Check the mirror's address, and any proxy on the way.",
                    name);
    autoclose int input = TRY(file_in_memory(message->data, message->size));
    autoclose int output = TRY(file_in_memory(NULL, 0));
    TRY(run_gpgv(trust, name, (struct process){.input_fd = input, .output_fd = output},
                 TEXTS("--output", "-"), 1));
    return fd_read_back(output, "gpgv's output", message->size, ret);
}

int openpgp_verify_detached(const struct openpgp_trust *trust, const char *name, int fd,
                            const struct buffer *signature)
{
    autoclose int signature_fd = TRY(file_in_memory(signature->data, signature->size));

    lseek(fd, 0, SEEK_SET);
    /* gpgv writes nothing to stdout here, so the signature can come in by that descriptor. */
    return run_gpgv(trust, name, (struct process){.input_fd = fd, .output_fd = signature_fd},
                    TEXTS("--enable-special-filenames", "--", "-&1", "-"), 0);
}

/* OpenPGP public keys, as gpg reads them: armored or not, and with unknown versions passed over. */

enum {
    FINGERPRINT_FIELD = 9
};

/* gpg's exit status is no guide: one key that it cannot read makes it fail. */
static int run_gpg(struct arena *arena, const char *home, const char *const *arguments,
                   const struct buffer *input, struct buffer *ret)
{
    const char *gpg;

    TRY(program_require(arena, "gpg", "gpg", &gpg));
    struct strings argv = strings_of(arena, gpg, "--no-options", "--batch", "--no-autostart",
                                     "--trust-model=always", "--homedir", home ?: "/nonexistent");
    if (!home)
        list_add(arena, &argv, "--no-keyring");
    strings_add_all(arena, &argv, arguments);
    const int status =
        TRY(process_filter((struct process){.argv = argv.items}, input->data, input->size, ret));
    return status < PROCESS_NOT_STARTED
               ? 0
               : fail(STATUS_OTHER, "%s ended with status %d", gpg, status);
}

/* Reads the records that doc/DETAILS in GnuPG's source defines. */
struct strings openpgp_listed_keys(struct arena *arena, const char *listing)
{
    struct strings fingerprints = {0};
    bool is_primary = false;

    strings_each (line, text_split(arena, listing, "\n")) {
        is_primary |= starts_with(line, "pub:") || starts_with(line, "sec:");
        if (!is_primary || !starts_with(line, "fpr:"))
            continue;
        char *rest = arena_strdup(arena, line), *field = NULL;
        for (int i = 0; i <= FINGERPRINT_FIELD; i++)
            field = strsep(&rest, ":");
        strings_add(arena, &fingerprints, field);
        is_primary = false;
    }
    return fingerprints;
}

int keyring_convert(struct arena *arena, const struct buffer *keyring, struct buffer *ret,
                    struct strings *ret_fingerprints)
{
    autobuffer struct buffer listing = {0};

    TRY(run_gpg(arena, NULL, TEXTS("--import-options=import-export", "--import"), keyring, ret));
    TRY(run_gpg(arena, NULL, TEXTS("--with-colons", "--show-keys"), ret, &listing));
    *ret_fingerprints = openpgp_listed_keys(arena, buffer_text(&listing));
    return 0;
}

int keyring_export(struct arena *arena, const char *home, const struct strings *paths,
                   const struct strings *fingerprints, struct buffer *ret)
{
    const struct buffer nothing = {0};
    autobuffer struct buffer unused = {0};

    list_each (path, paths)
        TRY(run_gpg(arena, home, TEXTS("--import", "--", *path), &nothing, &unused));
    /* A fingerprint also finds a key by its subkey, and anybody can attach a subkey to theirs. */
    list_each (fingerprint, fingerprints) {
        autobuffer struct buffer armored = {0};
        autobuffer struct buffer binary = {0};
        struct strings found;
        TRY(run_gpg(arena, home, TEXTS("--armor", "--export", *fingerprint), &nothing, &armored));
        TRY(keyring_convert(arena, &armored, &binary, &found));
        if (found.count == 1 && strcasecmp(found.items[0], *fingerprint) == 0)
            buffer_append(ret, armored.data, armored.size);
    }
    return 0;
}
