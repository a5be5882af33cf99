#include "disk/disk.h"

#include <blkid/blkid.h>
#include <zlib.h>

enum {
    SECTOR = 512
};

DEFINE_SCOPED(struct blkid_struct_probe, blkid_free_probe)

bool gpt_detect(int fd)
{
    return fd_has_magic(fd, SECTOR, "EFI PART");
}

static const char *guid_digits(struct arena *arena, const char *guid)
{
    return text_replace(arena, arena_strdup(arena, guid ?: ""), "-", "");
}

int partitions_read(struct arena *arena, int fd, const char *name, struct partitions *ret)
{
    scoped(blkid_free_probe_scoped) blkid_probe probe = must_allocate(blkid_new_probe());
    const int64_t sectors = extent_of_file(fd).size / SECTOR;
    blkid_partlist list =
        blkid_probe_set_device(probe, fd, 0, 0) == 0 ? blkid_probe_get_partitions(probe) : NULL;

    if (!list || blkid_partlist_numof_partitions(list) <= 0)
        return fail(STATUS_INPUT, "%s is damaged: it has no usable partition table", name);
    *ret = (struct partitions){0};
    for (int i = 0; i < blkid_partlist_numof_partitions(list); i++) {
        blkid_partition found = blkid_partlist_get_partition(list, i);
        const int64_t start = blkid_partition_get_start(found),
                      size = blkid_partition_get_size(found);
        const char *label = blkid_partition_get_name(found),
                   *type = blkid_partition_get_type_string(found);
        if (start < 0 || size < 0 || start > sectors || size > sectors - start)
            return fail(STATUS_INPUT, "%s is damaged: a partition lies beyond its end", name);
        list_add(
            arena, ret,
            (struct partition){guid_digits(arena, type),
                               guid_digits(arena, type ? blkid_partition_get_uuid(found) : NULL),
                               arena_strdup(arena, label ?: ""),
                               {fd, start * SECTOR, size * SECTOR},
                               blkid_partition_get_partno(found)});
    }
    return 0;
}

/*
 * Writing a GUID partition table, with 512-byte sectors. This is done by hand because `verify`
 * makes a verity image again and compares every byte, which no release of a library may change.
 */

/* The tables are little-endian, like both of nvbuild's architectures. */
struct gpt_header {
    char signature[8];
    uint32_t revision, size, crc, reserved;
    uint64_t own_sector, other_sector, first_usable, last_usable;
    unsigned char id[16];
    uint64_t entries_sector;
    uint32_t entry_count, entry_size, entries_crc;
} __attribute__((packed));

struct gpt_entry {
    unsigned char type[16], id[16];
    uint64_t first_sector, last_sector, attributes;
    uint16_t label[36];
};

enum {
    ALIGNMENT = 4096,
    ENTRY_COUNT = 128,
    TABLE_SECTORS = ENTRY_COUNT * sizeof(struct gpt_entry) / SECTOR,
    MARGIN = 5 * ALIGNMENT, /* at each end, for a table */
};

/* A GUID's first three fields are stored in reverse. */
static const size_t guid_order[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};

static void store_guid(unsigned char stored[16], const char *hex)
{
    for (size_t i = 0; i < 16; i++)
        hex_to_bytes(hex + 2 * guid_order[i], &stored[i], 1);
}

static uint32_t checksum(const void *data, size_t size)
{
    return (uint32_t)crc32(0, data, (uInt)size);
}

static int write_at(int fd, const char *name, uint64_t offset, const void *data, size_t size)
{
    lseek(fd, (off_t)offset, SEEK_SET);
    return fd_write_all(fd, name, data, size);
}

static int write_table(int fd, const char *name, struct gpt_header header,
                       const struct gpt_entry *entries)
{
    header.crc = checksum(&header, sizeof(header));
    TRY(write_at(fd, name, header.entries_sector * SECTOR, entries,
                 (size_t)TABLE_SECTORS * SECTOR));
    return write_at(fd, name, header.own_sector * SECTOR, &header, sizeof(header));
}

/* One MBR partition over the whole disk keeps old tools off it. */
static int write_protective_record(int fd, const char *name, uint64_t sectors)
{
    const uint32_t span[] = {1, (uint32_t)MIN(sectors - 1, UINT32_MAX)};

    TRY(write_at(fd, name, 446, "\0\0\2\0\xee\xff\xff\xff", 8));
    TRY(write_at(fd, name, 454, span, sizeof(span)));
    return write_at(fd, name, 510, "\x55\xaa", 2);
}

int gpt_write(const struct partitions *partitions, const char *disk_id, int fd, const char *name)
{
    struct gpt_entry entries[ENTRY_COUNT] = {0}, *entry = entries;
    uint64_t end = MARGIN;

    list_each (partition, partitions) {
        lseek(fd, (off_t)end, SEEK_SET);
        TRY(extent_copy(partition->content, name, fd));
        store_guid(entry->type, partition->type);
        store_guid(entry->id, partition->id);
        for (size_t i = 0; i < ARRAY_SIZE(entry->label) && partition->label[i]; i++)
            entry->label[i] = (unsigned char)partition->label[i];
        entry->attributes = 1ULL << 60; /* read-only */
        entry->first_sector = end / SECTOR;
        end += roundup((uint64_t)partition->content.size, (uint64_t)ALIGNMENT);
        entry++->last_sector = end / SECTOR - 1;
    }
    const uint64_t sectors = (end + MARGIN) / SECTOR;
    struct gpt_header header = {
        .signature = {'E', 'F', 'I', ' ', 'P', 'A', 'R', 'T'},
        .revision = 0x10000,
        .size = sizeof(header),
        .own_sector = 1,
        .other_sector = sectors - 1,
        .first_usable = 2 + TABLE_SECTORS,
        .last_usable = sectors - 2 - TABLE_SECTORS,
        .entries_sector = 2,
        .entry_count = ENTRY_COUNT,
        .entry_size = sizeof(struct gpt_entry),
        .entries_crc = checksum(entries, sizeof(entries)),
    };
    store_guid(header.id, disk_id);
    if (ftruncate(fd, (off_t)(sectors * SECTOR)) < 0)
        return fail(STATUS_OTHER, "cannot write %s: %m", name);
    TRY(write_protective_record(fd, name, sectors));
    TRY(write_table(fd, name, header, entries));
    header.own_sector = sectors - 1;
    header.other_sector = 1;
    header.entries_sector = header.last_usable + 1;
    return write_table(fd, name, header, entries);
}
