#include "disk/disk.h"

#include "document/value.h"

enum {
    SEAL_LIMIT = 65536,
    GUID_DIGITS = 32
};

/* From the Discoverable Partitions Specification: root, its verity, and that one's signature. */
static const struct partition_types {
    const char *arch, *data, *hashes, *seal;
} types[] = {
    {"x86_64", "4f68bce3e8cd4db196e7fbcaf984b709", "2c7357edebd246d9aec123d437ec2bf5",
     "41092b059fc84523994f2def0408b176"},
    {"aarch64", "b921b0451df041c3af444c6f280d3fae", "df3300ced69f4c92978c9bfb0f38d820",
     "6db69de629f44758a7a5962190f00ce3"},
};

int verity_require(struct arena *arena)
{
    return program_require(arena, "veritysetup", "cryptsetup-bin", NULL);
}

/* The salt and the UUID come from the data, where veritysetup would draw them at random. */
static int make_hash_tree(struct arena *arena, int data_fd, int tree_fd, const char **ret_root_hash)
{
    struct strings argv = {0};
    autoclose int hash_fd = TRY(file_in_memory(NULL, 0));
    autobuffer struct buffer hash = {0};
    const char *program;
    struct hash salt;

    TRY(program_require(arena, "veritysetup", "cryptsetup-bin", &program));
    TRY(sha256_of_file(data_fd, "a file system", &salt));
    strings_add(arena, &argv, program, "format", "--format=1", ("--hash=" VERITY_HASH),
                "--data-block-size=4096", "--hash-block-size=4096",
                arena_printf(arena, "--salt=%s", salt.hex),
                arena_printf(arena, "--uuid=%.8s-%.4s-%.4s-%.4s-%.12s", salt.hex, salt.hex + 8,
                             salt.hex + 12, salt.hex + 16, salt.hex + 20),
                arena_printf(arena, "--root-hash-file=/proc/%d/fd/%d", getpid(), hash_fd),
                "/proc/self/fd/0", "/proc/self/fd/3");
    TRY(process_expect_of(
        arena, (struct process){.argv = argv.items, .input_fd = data_fd, .extra_fd = tree_fd},
        NULL));
    TRY(fd_read_all(hash_fd, "the root hash", SEAL_LIMIT, &hash));
    *ret_root_hash = text_trim(arena, buffer_text(&hash));
    if (!text_has_form(*ret_root_hash, "[0-9a-f]{64}"))
        return fail(STATUS_OTHER, "veritysetup wrote no root hash");
    return 0;
}

/* systemd pairs the first two partitions by their ids, which are the root hash's halves. */
static int assemble(struct arena *arena, const struct verity_seal *seal, int data_fd, int tree_fd,
                    int to_fd, const char *name)
{
    const struct partition_types *type = &types[!text_equal(seal->arch->name, types[0].arch)];
    const char *json = arena_printf(
        arena, "{\"rootHash\":\"%s\",\"certificateFingerprint\":\"%s\",\"signature\":\"%s\"}",
        seal->root_hash, seal->certificate_sha256,
        base64_encode(arena, seal->signature, seal->signature_size));
    const struct hash ids = text_hash(json);
    autoclose int seal_fd = TRY(file_in_memory(json, strlen(json)));
    struct partition list[] = {
        {type->data, seal->root_hash, "data", extent_of_file(data_fd), 1},
        {type->hashes, seal->root_hash + GUID_DIGITS, "verity", extent_of_file(tree_fd), 2},
        {type->seal, ids.hex, "verity-sig", extent_of_file(seal_fd), 3},
    };

    return gpt_write(&(struct partitions){list, ARRAY_SIZE(list), 0}, ids.hex + GUID_DIGITS, to_fd,
                     name);
}

int verity_wrap(struct arena *arena, int data_fd, const struct arch *arch,
                const struct signer *signer, int to_fd, const char *name)
{
    const struct hash certificate = certificate_fingerprint(signer->certificate);
    struct verity_seal seal = {.arch = arch, .certificate_sha256 = certificate.hex};
    autobuffer struct buffer signature = {0};
    autoclose int tree_fd = TRY(file_temporary());

    TRY(make_hash_tree(arena, data_fd, tree_fd, &seal.root_hash));
    TRY(signature_make(signer, VERITY_HASH, seal.root_hash, strlen(seal.root_hash), &signature));
    seal.signature = signature.data;
    seal.signature_size = signature.size;
    return assemble(arena, &seal, data_fd, tree_fd, to_fd, name);
}

static int read_seal(struct arena *arena, const struct partitions *partitions, const char *name,
                     struct verity_seal *ret)
{
    const struct partition *found = partitions->count == 3 ? &partitions->items[2] : NULL;
    autobuffer struct buffer signature = {0};
    const struct value *root;

    *ret = (struct verity_seal){0};
    for (size_t i = 0; found && i < ARRAY_SIZE(types); i++)
        if (text_equal(found->type, types[i].seal))
            ret->arch = arch_find(types[i].arch);
    if (!found || !ret->arch || found->content.size > SEAL_LIMIT)
        return fail(STATUS_INPUT, "%s is a disk image, and not a system extension of nvbuild",
                    name);
    char *text = arena_alloc(arena, (size_t)found->content.size + 1);
    TRY(extent_read(found->content, name, 0, text, (size_t)found->content.size));
    TRY(value_parse_json(arena, arena_printf(arena, "%s: the verity signature", name), text,
                         strlen(text), &root));
    ret->root_hash = value_sha256(root, "rootHash");
    ret->certificate_sha256 = value_sha256(root, "certificateFingerprint");
    if (!base64_decode(value_text(root, "signature"), &signature))
        value_fail(root, "the signature is not base64");
    ret->signature_size = signature.size;
    ret->signature =
        memcpy(arena_alloc(arena, signature.size + 1), buffer_text(&signature), signature.size);
    return value_status(root);
}

int verity_unwrap(struct arena *arena, int fd, const char *name, int data_fd,
                  struct verity_seal *ret)
{
    autoclose int tree_fd = TRY(file_temporary());
    autoclose int again_fd = TRY(file_temporary());
    struct hash found, expected;
    struct partitions partitions;
    const char *root_hash;

    TRY(partitions_read(arena, fd, name, &partitions));
    TRY(read_seal(arena, &partitions, name, ret));
    TRY(extent_copy(partitions.items[0].content, name, data_fd));
    TRY(make_hash_tree(arena, data_fd, tree_fd, &root_hash));
    if (!text_equal(root_hash, ret->root_hash))
        return fail(STATUS_INPUT,
                    "%s is damaged: its file system does not match its verity root hash\n"
                    "Do not install it.",
                    name);
    TRY(assemble(arena, ret, data_fd, tree_fd, again_fd, name));
    TRY(sha256_of_file(fd, name, &found));
    TRY(sha256_of_file(again_fd, name, &expected));
    if (!text_equal(found.hex, expected.hex))
        return fail(STATUS_INPUT,
                    "%s is damaged: its verity hash tree, signature or partition table was "
                    "altered\nDo not install it.",
                    name);
    return 0;
}
