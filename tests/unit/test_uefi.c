/* Where the boot test enrolls its keys. The real firmware judges the store in the VM tests. */
#include "support.h"

#include "vm/parts.h"

enum {
    VOLUME_HEADER_SIZE = 72,
    STORE_SIZE = 0x4000
};

static void make_signer(const char *name, struct signer *signer)
{
    const char *key = path_join(arena, scratch, name),
               *certificate = arena_printf(arena, "%s.crt", key);

    assert_ok(key_generate(key, certificate, name, NULL, KEY_BITS));
    assert_ok(signer_load(signer, key, certificate, NULL));
}

/* Writes the variables from a template that has a key of its own, "vendor". */
static int write_variables(struct vm_boot boot, const X509 *owner, size_t size, struct buffer *ret)
{
    const struct vm_tools tools = {.firmware_variables = path_join(arena, scratch, "template")};
    static char template[VOLUME_HEADER_SIZE + STORE_SIZE] = {
        [48] = VOLUME_HEADER_SIZE, [VOLUME_HEADER_SIZE + 17] = STORE_SIZE >> 8};

    memcpy(template + STORE_SIZE, "vendor", sizeof("vendor"));
    assert_ok(file_write(tools.firmware_variables, 0600, template, MIN(size, sizeof(template))));
    boot.arena = arena;
    boot.tools = &tools;
    boot.directory = scratch;
    TRY(uefi_write_variables(&boot, owner));
    return file_read(boot_path(&boot, VARIABLES_NAME), SMALL_FILE_LIMIT, ret);
}

static const char *find(const struct buffer *store, const void *bytes, size_t size)
{
    return memmem(buffer_text(store), store->size, bytes, size);
}

static const char *find_certificate(const struct buffer *store, const X509 *certificate)
{
    autobuffer struct buffer der = {0};

    certificate_to_der(certificate, &der);
    return find(store, buffer_text(&der), der.size);
}

#define find_variable(store, name) find(store, u"" name, sizeof(u"" name))

TEST(the_modules_key_is_in_db_or_behind_shim_only_a_machine_owner_key)
{
    autosigner struct signer owner = {0};
    autosigner struct signer modules = {0};
    autobuffer struct buffer direct = {0};
    autobuffer struct buffer shim = {0};

    make_signer("owner", &owner);
    make_signer("modules", &modules);
    struct vm_boot boot = {.certificate = modules.certificate};
    assert_ok(write_variables(boot, owner.certificate, SIZE_MAX, &direct));
    assert_non_null(find_variable(&direct, "db"));
    assert_true(find_certificate(&direct, modules.certificate) > find_variable(&direct, "db"));
    assert_null(find_variable(&direct, "MokList"));
    assert_null(find(&direct, "vendor", strlen("vendor")));

    boot.needs.mok.shim = "shim.efi";
    assert_ok(write_variables(boot, owner.certificate, SIZE_MAX, &shim));
    assert_non_null(find_variable(&shim, "MokList"));
    assert_true(find_certificate(&shim, modules.certificate) > find_variable(&shim, "MokList"));
}

TEST(without_an_owner_no_key_is_left)
{
    autobuffer struct buffer store = {0};

    assert_ok(write_variables((struct vm_boot){0}, NULL, SIZE_MAX, &store));
    assert_null(find_variable(&store, "PK"));
    assert_null(find(&store, "vendor", strlen("vendor")));
}

TEST(a_template_that_is_cut_short_is_refused)
{
    static const size_t sizes[] = {0, VOLUME_HEADER_SIZE, STORE_SIZE};
    autobuffer struct buffer store = {0};

    list_each (size, ARRAY(sizes))
        assert_fails(write_variables((struct vm_boot){0}, NULL, *size, &store), STATUS_OTHER,
                     "is not a UEFI variable store");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(the_modules_key_is_in_db_or_behind_shim_only_a_machine_owner_key),
        UNIT(without_an_owner_no_key_is_left),
        UNIT(a_template_that_is_cut_short_is_refused),
    };

    return cmocka_run_group_tests_name("uefi", tests, NULL, NULL);
}
