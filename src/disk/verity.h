/*
 * A file system under signed dm-verity, as one disk image in systemd's discoverable layout: the
 * data, its hash tree, and the signature of the tree's root hash.
 */
#pragma once

#include "crypto/key.h"

#define VERITY_HASH "sha256"

/* Fails if veritysetup is missing; to be asked before a long compile. */
int verity_require(struct arena *arena);

/* The same data and RSA key give the same bytes. */
int verity_wrap(struct arena *arena, int data_fd, const struct arch *arch,
                const struct signer *signer, int to_fd, const char *name);

struct verity_seal {
    const struct arch *arch;
    const char *root_hash, *certificate_sha256;
    const void *signature; /* over the root hash's text */
    size_t signature_size;
};

/*
 * Copies the file system out, and checks that every byte of the image is what verity_wrap() makes
 * of it. Checking the signature is left to the caller.
 */
int verity_unwrap(struct arena *arena, int fd, const char *name, int data_fd,
                  struct verity_seal *ret);
