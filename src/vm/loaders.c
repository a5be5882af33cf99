/* What the firmware starts: the kernel itself, or the distribution's shim, then its GRUB. */
#include <fnmatch.h>

#include "vm/parts.h"

enum {
    FILE_LIMIT = 256 << 20
};

int guest_file_read(int root_fd, const char *path, struct buffer *ret)
{
    autoclose int fd = tree_open(root_fd, path, O_RDONLY);
    autoreader struct reader reader = {0};

    if (fd < 0)
        return fail(STATUS_INPUT, "cannot open /%s in the guest: %m", path);
    TRY(reader_open_stream(&reader, path, fd));
    return reader_load(&reader, FILE_LIMIT, ret);
}

const char *kernel_command_line(const struct vm_boot *boot)
{
    return arena_printf(
        boot->arena,
        "console=%s panic=-1 firmware_class.dyndbg=+p "
        "systemd.unit=multi-user.target systemd.show_status=error "
        "systemd.journald.forward_to_console=1 printk.devkmsg=on " VM_KERNEL_ARGUMENTS,
        text_equal(boot->tools->arch->name, "x86_64") ? "ttyS0" : "ttyAMA0");
}

/* An arm64 kernel may come in gzip, and only what is inside that can be signed. */
static int sign(const struct vm_boot *boot, int root_fd, const char *path, const char *key,
                const char *name)
{
    const char *plain = boot_path(boot, "unsigned.efi"), *output = boot_path(boot, name);
    autobuffer struct buffer program = {0};

    TRY(guest_file_read(root_fd, path, &program));
    TRY(file_write(plain, 0600, program.data, program.size));
    TRY(make_directories(path_parent(boot->arena, output), 0700));
    return process_expect(
        boot->arena,
        TEXTS(boot->tools->sbsign, "--key", key, "--cert", key, "--output", output, plain), NULL);
}

/* Some distributions' packages have it beside the modules, and leave /boot to a script. */
static const char *kernel_path(const struct vm_boot *boot, int root_fd)
{
    static const char *const names[] = {"vmlinuz", "vmlinuz.unsigned"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *path = arena_printf(boot->arena, "lib/modules/%s/%s", boot->kernel, names[i]);
        if (tree_has(root_fd, path))
            return path;
    }
    return arena_printf(boot->arena, "boot/vmlinuz-%s", boot->kernel);
}

static int add_loader(const struct vm_boot *boot, int root_fd, const char *glob, const char *key,
                      const char *name)
{
    struct tree_entries entries;

    TRY(tree_scan(boot->arena, root_fd, &entries));
    list_keep(entry, &entries,
              !S_ISDIR(entry->info.st_mode) && fnmatch(glob, entry->path, FNM_PATHNAME) == 0);
    if (entries.count == 0)
        return fail(STATUS_INPUT, "the guest has no /%s\nCheck `guest.mok` in the recipe.", glob);
    return sign(
        boot, root_fd, entries.items[entries.count - 1].path, key,
        arena_printf(boot->arena, ESP_NAME "/EFI/BOOT/%s%s.efi", name, boot->tools->arch->efi));
}

int loaders_write(const struct vm_boot *boot, int root_fd, const char *key)
{
    const struct mok_route *mok = &boot->needs.mok;

    TRY(sign(boot, root_fd, kernel_path(boot, root_fd), key,
             mok->shim ? ESP_NAME "/" KERNEL_NAME : KERNEL_NAME));
    if (!mok->shim)
        return 0;
    /* Shim starts nothing that lacks an SBAT section, as most kernels do; hence GRUB. */
    TRY(add_loader(boot, root_fd, mok->shim, key, "boot"));
    TRY(add_loader(boot, root_fd, mok->grub, key, "grub"));
    if (rename(boot_path(boot, INITRAMFS_NAME), boot_path(boot, ESP_NAME "/" INITRAMFS_NAME)) < 0)
        return fail(STATUS_OTHER, "cannot move the initramfs: %m");
    autoclose int esp_fd = TRY(tree_open_root(boot_path(boot, ESP_NAME)));
    const char *config = arena_printf(
        boot->arena, "linux /" KERNEL_NAME " %s\ninitrd /" INITRAMFS_NAME "\nboot\nhalt\n",
        kernel_command_line(boot));
    return tree_write_text(esp_fd, mok->grub_config, config);
}

/*
 * Enrolls keys by rewriting the firmware's variable store, as edk2's VariableFormat.h lays it out.
 * virt-firmware does the same, and Debian 12 does not have it.
 */

struct guid {
    uint32_t first;
    uint16_t second, third;
    uint8_t rest[8];
};

struct variable_header {
    uint16_t start;
    uint8_t state, reserved;
    uint32_t attributes;
    uint64_t counter;
    uint16_t year;
    uint8_t month, day, rest_of_time[12];
    uint32_t key_index, name_size, data_size;
    struct guid vendor;
} __attribute__((packed));

/* An EFI_SIGNATURE_LIST with one entry, up to that entry's data. */
struct signature_list {
    struct guid type;
    uint32_t list_size, header_size, entry_size;
    struct guid owner;
};

enum {
    VARIABLE_START = 0x55aa,
    VARIABLE_ADDED = 0x3f,
    BOOT_ONLY = 0x03,
    AUTHENTICATED = 0x27,
    VOLUME_LENGTH_OFFSET = 48,
    STORE_SIZE_OFFSET = 16,
    STORE_HEADER_SIZE = 28
};

static const struct guid
    global = {0x8be4df61, 0x93ca, 0x11d2, {0xaa, 0x0d, 0x00, 0xe0, 0x98, 0x03, 0x2b, 0x8c}},
    image_security = {0xd719b2cb, 0x3d3a, 0x4596, {0xa3, 0xbc, 0xda, 0xd0, 0x0e, 0x67, 0x65, 0x6f}},
    secure_boot_switch = {0xf0a30bc7,
                          0xaf08,
                          0x4556,
                          {0x99, 0xc4, 0x00, 0x10, 0x09, 0xc9, 0x3a, 0x44}},
    shim = {0x605dab50, 0xe046, 0x4300, {0xab, 0xb6, 0x3d, 0xd8, 0x10, 0xdd, 0x8b, 0x23}},
    x509 = {0xa5c059a1, 0x94e4, 0x4aa7, {0x87, 0xb5, 0xab, 0x15, 0x5c, 0x2b, 0xf0, 0x72}};

static void add_certificate(struct buffer *database, const X509 *certificate)
{
    autobuffer struct buffer der = {0};

    certificate_to_der(certificate, &der);
    const struct signature_list list = {x509, (uint32_t)(sizeof(list) + der.size), 0,
                                        (uint32_t)(sizeof(struct guid) + der.size), global};
    buffer_append(database, &list, sizeof(list));
    buffer_append(database, der.data, der.size);
}

static void add_variable(struct buffer *store, const char *name, struct guid vendor,
                         uint32_t attributes, const void *data, size_t size)
{
    const struct variable_header header = {
        .start = VARIABLE_START,
        .state = VARIABLE_ADDED,
        .attributes = attributes,
        .year = 2000,
        .month = 1,
        .day = 1,
        .name_size = 2 * ((uint32_t)strlen(name) + 1),
        .data_size = (uint32_t)size,
        .vendor = vendor,
    };

    buffer_append(store, &header, sizeof(header));
    for (size_t i = 0; i <= strlen(name); i++)
        buffer_append(store, (const char[]){name[i], 0}, 2);
    buffer_append(store, data, size);
    while (store->size % 4 != 0)
        buffer_append(store, "\xff", 1);
}

static void enroll(const struct vm_boot *boot, const X509 *owner, struct buffer *variables)
{
    autobuffer struct buffer keys = {0};

    add_certificate(&keys, owner);
    add_variable(variables, "PK", global, AUTHENTICATED, keys.data, keys.size);
    add_variable(variables, "KEK", global, AUTHENTICATED, keys.data, keys.size);
    const size_t owner_size = keys.size;
    if (boot->certificate)
        add_certificate(&keys, boot->certificate);
    add_variable(variables, "db", image_security, AUTHENTICATED, keys.data,
                 boot->needs.mok.shim ? owner_size : keys.size);
    /* As MokManager leaves it after `mokutil --import`. */
    if (boot->needs.mok.shim)
        add_variable(variables, "MokList", shim, BOOT_ONLY, keys.data, keys.size);
    add_variable(variables, "SecureBootEnable", secure_boot_switch, BOOT_ONLY, "\1", 1);
}

int uefi_write_variables(const struct vm_boot *boot, const X509 *owner)
{
    const char *template = boot->tools->firmware_variables;
    autobuffer struct buffer image = {0};
    autobuffer struct buffer variables = {0};
    uint16_t volume_header_size = 0;
    uint32_t store_size = 0;

    if (owner)
        enroll(boot, owner, &variables);
    TRY(file_read(template, LARGE_FILE_LIMIT, &image));
    if (image.size > VOLUME_LENGTH_OFFSET + sizeof(volume_header_size))
        memcpy(&volume_header_size, image.data + VOLUME_LENGTH_OFFSET, sizeof(volume_header_size));
    size_t first = (size_t)volume_header_size + STORE_HEADER_SIZE;
    if (first <= image.size)
        memcpy(&store_size, image.data + volume_header_size + STORE_SIZE_OFFSET,
               sizeof(store_size));
    if (store_size < STORE_HEADER_SIZE + variables.size ||
        (size_t)volume_header_size + store_size > image.size)
        return fail(STATUS_OTHER, "%s is not a UEFI variable store", template);
    /* Whatever keys it came with go. */
    memset(image.data + first, 0xff, store_size - STORE_HEADER_SIZE);
    memcpy(image.data + first, buffer_text(&variables), variables.size);
    return file_write(boot_path(boot, VARIABLES_NAME), 0600, image.data, image.size);
}
