/* Secure Boot signatures, by sbsign. The key reaches it through memory, and no sandbox sees it. */
#include <openssl/pem.h>
#include <stdio.h>

#include "image/image.h"

/* Returns a descriptor for the key and its certificate, as PEM. */
static int export_pair(const struct signer *signer)
{
    autobio BIO *memory = must_allocate(BIO_new(BIO_s_secmem()));
    char *data = NULL;

    if (!PEM_write_bio_PrivateKey(memory, signer->key, NULL, NULL, 0, NULL, NULL) ||
        !PEM_write_bio_X509(memory, signer->certificate))
        return fail(STATUS_USAGE,
                    "`secure_boot` needs a key in a file, and this one cannot be read out: %s",
                    openssl_reason());
    long size = BIO_get_mem_data(memory, &data);
    return file_in_memory(data, (size_t)size);
}

int image_check_signer(struct arena *arena, const struct signer *signer)
{
    const char *sbsign;

    if (!signer || !signer_is_rsa(signer))
        return fail(STATUS_USAGE,
                    "`secure_boot` needs an RSA key\nPass one with --key, and drop any --no-sign.");
    autoclose int fd = export_pair(signer);
    TRY(fd);
    return program_require(arena, "sbsign", "sbsigntool", &sbsign);
}

int image_sign(const struct image_job *job, const char *path)
{
    const char *output = path_join(job->arena, job->work->path, "signed.efi");
    const char *argv[] = {program_find(job->arena, "sbsign"),
                          "--key",
                          "/proc/self/fd/3",
                          "--cert",
                          "/proc/self/fd/3",
                          "--output",
                          output,
                          path,
                          NULL};
    autoclose int fd = export_pair(job->signer);

    TRY(fd);
    TRY(process_expect_of(job->arena, (struct process){.argv = argv, .extra_fd = fd}, NULL));
    return rename(output, path) < 0 ? fail(STATUS_OTHER, "cannot replace %s: %m", path) : 0;
}
