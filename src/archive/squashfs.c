#include "archive/squashfs.h"

#include <sqfs/compressor.h>
#include <sqfs/data_reader.h>
#include <sqfs/dir.h>
#include <sqfs/id_table.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/meta_reader.h>
#include <sqfs/super.h>
#include <sqfs/xattr.h>
#include <sqfs/xattr_reader.h>

#include "archive/reader.h"
#include "archive/writer.h"

/* SOURCE_DATE_EPOCH, above all, must not reach the tools. */
static const char *const environment[] = {"LC_ALL=C", NULL};

int squashfs_require(struct arena *arena)
{
    return program_require(arena, "mksquashfs", "squashfs-tools", NULL);
}

bool squashfs_detect(int fd)
{
    return fd_has_magic(fd, 0, "hsqs");
}

/* A program opens /proc/self/fd/N anew, which the file's mode must allow whatever the umask. */
static void allow_reopening(int fd)
{
    struct stat info;

    if (fstat(fd, &info) == 0 && info.st_nlink == 0)
        fchmod(fd, (info.st_mode & 07777) | S_IRUSR | S_IWUSR);
}

int squashfs_from_tar(struct arena *arena, int tar_fd, const char *compression, int threads,
                      int to_fd)
{
    const char *time = arena_printf(arena, "%d", FIXED_TIME), *program;

    TRY(program_require(arena, "mksquashfs", "squashfs-tools", &program));
    struct strings argv =
        strings_of(arena, program, "-", "/proc/self/fd/3", "-tar", "-noappend", "-quiet",
                   "-no-progress", "-exit-on-error", "-no-exports", "-mem", "128M");
    strings_add(arena, &argv, "-all-root", "-root-mode", "755", "-all-time", time, "-root-time",
                time, "-mkfs-time", time, "-processors", arena_printf(arena, "%d", threads),
                "-comp", compression, "-Xcompression-level", "3");
    lseek(tar_fd, 0, SEEK_SET);
    allow_reopening(to_fd);
    return process_expect_of(
        arena,
        (struct process){
            .argv = argv.items, .environment = environment, .input_fd = tar_fd, .extra_fd = to_fd},
        NULL);
}

/*
 * Reading a squashfs. The library's own tree walk hides inode numbers and directories' indexes, and
 * the kernel goes by both, so this walks the tables.
 */

enum {
    DEPTH_LIMIT = 128,
    LABEL_LIMIT = 255,
    PADDING = 4096,
    METADATA_BLOCK = 8192,
    EXTENDED = SQFS_INODE_EXT_DIR - SQFS_INODE_DIR, /* added to a type that has more fields */
    DOT_ENTRIES = 3, /* a directory's size counts "." and "..", which are not stored */
};

#define NO_ATTRIBUTES UINT32_MAX
#define autosqfs scoped(release_allocation)

struct squashfs_walk {
    struct arena arena;
    const char *name;
    sqfs_super_t super;
    sqfs_file_t *file;
    sqfs_compressor_t *compressor;
    sqfs_meta_reader_t *inodes, *listings;
    sqfs_id_table_t *ids;
    sqfs_xattr_reader_t *attributes;
    sqfs_data_reader_t *data;
    bool *is_seen; /* by inode number */
    int64_t bytes;
    squashfs_visitor *visit;
    void *context;
};

struct child {
    const char *name;
    uint64_t reference; /* of its inode: the block, and in the low 16 bits the offset */
    uint32_t number;
    uint16_t type;
};

DEFINE_LIST(children, struct child);

static void release_allocation(void *pointer)
{
    sqfs_free(*(void **)pointer);
}

static void walk_release(struct squashfs_walk *walk)
{
    void *objects[] = {walk->data,   walk->attributes, walk->ids, walk->listings,
                       walk->inodes, walk->compressor, walk->file};

    for (size_t i = 0; i < ARRAY_SIZE(objects); i++)
        sqfs_destroy(objects[i]);
    arena_free(&walk->arena);
}

static int damaged(const struct squashfs_walk *walk, const char *reason)
{
    return fail(STATUS_INPUT, "%s is damaged: %s", walk->name, reason);
}

static int check_end(const struct squashfs_walk *walk, int fd)
{
    static const char zeros[PADDING];
    const struct extent file = extent_of_file(fd);
    const uint64_t used = walk->super.bytes_used;
    char padding[PADDING];

    if (used > (uint64_t)file.size)
        return damaged(walk, "it ends too early");
    const size_t size = (size_t)(roundup(used, (uint64_t)PADDING) - used);
    TRY(extent_read(file, walk->name, (off_t)used, padding, size));
    if (used + size != (uint64_t)file.size || memcmp(padding, zeros, size) != 0)
        return damaged(walk, "data follows its end");
    /* The last table ends with one block's address, as ours have one owner and few attributes. */
    const uint64_t last_address =
        walk->super.xattr_id_table_start == UINT64_MAX
            ? walk->super.id_table_start
            : walk->super.xattr_id_table_start + sizeof(sqfs_xattr_id_table_t);
    if (last_address + sizeof(uint64_t) != used)
        return damaged(walk, "it does not end with its last table, so no kernel would mount it");
    return 0;
}

static int open_tables(struct squashfs_walk *walk, int fd)
{
    sqfs_super_t *super = &walk->super;
    sqfs_compressor_config_t config;

    allow_reopening(fd);
    walk->file = sqfs_open_file(arena_printf(&walk->arena, "/proc/self/fd/%d", fd),
                                SQFS_FILE_OPEN_READ_ONLY);
    if (!walk->file)
        return fail(STATUS_OTHER, "cannot read %s: %m", walk->name);
    if (sqfs_super_read(super, walk->file) != 0 || super->inode_count > ARCHIVE_ENTRY_LIMIT ||
        super->fragment_entry_count > super->inode_count ||
        (super->compression_id != SQFS_COMP_GZIP && super->compression_id != SQFS_COMP_ZSTD) ||
        sqfs_compressor_config_init(&config, super->compression_id, super->block_size,
                                    SQFS_COMP_FLAG_UNCOMPRESS) != 0 ||
        sqfs_compressor_create(&config, &walk->compressor) != 0)
        return damaged(walk, "its superblock makes no sense");
    /* It would give the kernel a second way to an inode, which the walk does not follow. */
    if (super->export_table_start != UINT64_MAX)
        return damaged(walk, "it has an export table, which nvbuild never writes");
    TRY(check_end(walk, fd));
    walk->is_seen = arena_alloc(&walk->arena, super->inode_count + 1);
    walk->inodes = must_allocate(sqfs_meta_reader_create(
        walk->file, walk->compressor, super->inode_table_start, super->directory_table_start));
    walk->listings = must_allocate(sqfs_meta_reader_create(
        walk->file, walk->compressor, super->directory_table_start, super->bytes_used));
    walk->ids = must_allocate(sqfs_id_table_create(0));
    walk->attributes = must_allocate(sqfs_xattr_reader_create(0));
    walk->data =
        must_allocate(sqfs_data_reader_create(walk->file, super->block_size, walk->compressor, 0));
    /* The kernel ignores these flags, and the library would skip a table for them. */
    super->flags &= (sqfs_u16) ~(SQFS_FLAG_NO_XATTRS | SQFS_FLAG_NO_FRAGMENTS);
    if (sqfs_id_table_read(walk->ids, walk->file, super, walk->compressor) != 0 ||
        sqfs_xattr_reader_load(walk->attributes, super, walk->file, walk->compressor) != 0 ||
        sqfs_data_reader_load_fragment_table(walk->data, super) != 0)
        return damaged(walk, "its tables make no sense");
    return 0;
}

static bool read_attribute(struct squashfs_walk *walk, struct squashfs_entry *entry)
{
    autosqfs sqfs_xattr_entry_t *key = NULL;
    autosqfs sqfs_xattr_value_t *value = NULL;

    if (sqfs_xattr_reader_read_key(walk->attributes, &key) != 0 ||
        sqfs_xattr_reader_read_value(walk->attributes, key, &value) != 0 ||
        value->size > LABEL_LIMIT)
        return false;
    const char *name = (const char *)key->key,
               *text = arena_strndup(&walk->arena, (const char *)value->value, value->size);
    if (strlen(text) != value->size)
        return false;
    if (text_equal(name, SQUASHFS_FLAG_NAME) && text_equal(text, "0") && !entry->has_flag)
        return entry->has_flag = true;
    if (!text_equal(name, "security.selinux") || entry->selinux_label)
        return false;
    entry->selinux_label = text;
    return true;
}

/* Returns false if it has any but the flag and a label. */
static bool read_attributes(struct squashfs_walk *walk, sqfs_u32 index,
                            struct squashfs_entry *entry)
{
    sqfs_xattr_id_t set;

    if (sqfs_xattr_reader_get_desc(walk->attributes, index, &set) != 0 || set.count == 0 ||
        sqfs_xattr_reader_seek_kv(walk->attributes, &set) != 0)
        return false;
    for (sqfs_u32 i = 0; i < set.count; i++)
        if (!read_attribute(walk, entry))
            return false;
    return true;
}

static bool is_root(const struct squashfs_walk *walk, sqfs_u16 index)
{
    sqfs_u32 id;

    return sqfs_id_table_index_to_id(walk->ids, index, &id) == 0 && id == 0;
}

static int basic_type(const sqfs_inode_generic_t *inode)
{
    return inode->base.type > EXTENDED ? inode->base.type - EXTENDED : inode->base.type;
}

static int visit_inode(struct squashfs_walk *walk, const char *path,
                       const sqfs_inode_generic_t *inode)
{
    struct squashfs_entry entry = {
        .path = path, .mode = inode->base.mode & 07777, .walk = walk, .inode = inode};
    const int type = basic_type(inode);
    sqfs_u32 attributes = 0;

    entry.mode |= type == SQFS_INODE_DIR     ? S_IFDIR
                  : type == SQFS_INODE_FILE  ? S_IFREG
                  : type == SQFS_INODE_SLINK ? S_IFLNK
                                             : 0;
    if (type == SQFS_INODE_SLINK)
        entry.target = arena_strndup(&walk->arena, (const char *)inode->extra,
                                     MIN(inode->data.slink.target_size, TAR_NAME_LIMIT));
    sqfs_inode_get_xattr_index(inode, &attributes);
    if (attributes != NO_ATTRIBUTES && !read_attributes(walk, attributes, &entry))
        entry.flaw = "it has an extended attribute";
    else if (!is_root(walk, inode->base.uid_idx) || !is_root(walk, inode->base.gid_idx))
        entry.flaw = "it does not belong to root";
    else if (inode->base.mod_time != FIXED_TIME)
        entry.flaw = "it has another time";
    return walk->visit(walk->context, &entry);
}

/* Where a run of entries starts, which a directory's index may point at. */
struct run {
    size_t listed; /* bytes before it in the directory */
    sqfs_u64 block;
    size_t offset, first_child;
};

/* The kernel looks a name up from where the index says, so that must be a run that starts so. */
static bool index_fits(const struct squashfs_walk *walk, const sqfs_inode_generic_t *directory,
                       size_t number, const struct run *run, const char *first_name)
{
    autosqfs sqfs_dir_index_t *index = NULL;

    return sqfs_inode_unpack_dir_index_entry(directory, &index, number) == 0 &&
           index->index == run->listed &&
           index->start_block + walk->super.directory_table_start == run->block &&
           (run->listed + directory->data.dir_ext.offset) % METADATA_BLOCK == run->offset &&
           index->size + 1 == strlen(first_name) &&
           memcmp(index->name, first_name, strlen(first_name)) == 0;
}

/* Returns how many bytes it took, or 0 if they make no sense. */
static size_t read_run(struct squashfs_walk *walk, struct children *children)
{
    size_t size = sizeof(sqfs_dir_header_t);
    sqfs_dir_header_t header;

    if (sqfs_meta_reader_read_dir_header(walk->listings, &header) != 0)
        return 0;
    for (sqfs_u32 i = 0; i <= header.count; i++) {
        autosqfs sqfs_dir_entry_t *entry = NULL;
        if (sqfs_meta_reader_read_dir_ent(walk->listings, &entry) != 0 || entry->size >= NAME_MAX)
            return 0;
        const char *name = arena_strndup(&walk->arena, (const char *)entry->name, entry->size + 1U);
        const size_t count = children->count;
        /* The kernel's search ends at the first name that sorts after the one it wants. */
        if (strlen(name) != entry->size + 1U || strchr(name, '/') || !path_is_plain(name) ||
            count >= walk->super.inode_count ||
            (count > 0 && strcmp(children->items[count - 1].name, name) >= 0))
            return 0;
        list_add(&walk->arena, children,
                 (struct child){name, (uint64_t)header.start_block << 16 | entry->offset,
                                (uint32_t)((int64_t)header.inode_number + entry->inode_diff),
                                entry->type});
        size += sizeof(*entry) + strlen(name);
    }
    return size;
}

static bool list_directory(struct squashfs_walk *walk, const sqfs_inode_generic_t *directory,
                           struct children *children)
{
    const bool is_extended = directory->base.type == SQFS_INODE_EXT_DIR;
    const sqfs_inode_dir_ext_t *more = &directory->data.dir_ext;
    const sqfs_inode_dir_t *basic = &directory->data.dir;
    const size_t size = is_extended ? more->size : basic->size;
    const size_t indexes = is_extended ? more->inodex_count : 0;
    size_t indexed = 0, listed = 0;

    if (size > DOT_ENTRIES &&
        sqfs_meta_reader_seek(walk->listings,
                              walk->super.directory_table_start +
                                  (is_extended ? more->start_block : basic->start_block),
                              is_extended ? more->offset : basic->offset) != 0)
        return false;
    while (listed + DOT_ENTRIES < size) {
        struct run run = {.listed = listed, .first_child = children->count};
        sqfs_meta_reader_get_position(walk->listings, &run.block, &run.offset);
        const size_t taken = read_run(walk, children);
        if (taken == 0)
            return false;
        listed += taken;
        indexed += indexed < indexes && index_fits(walk, directory, indexed, &run,
                                                   children->items[run.first_child].name);
    }
    return listed + DOT_ENTRIES == size && indexed == indexes;
}

static int walk_entry(struct squashfs_walk *walk, const char *path, struct child child, int depth)
{
    autosqfs sqfs_inode_generic_t *inode = NULL;
    struct children children = {0};

    TRY(interrupt_check());
    if (depth > DEPTH_LIMIT ||
        sqfs_meta_reader_read_inode(walk->inodes, &walk->super, child.reference >> 16,
                                    child.reference & 0xffff, &inode) != 0)
        return damaged(walk, "its list of files makes no sense");
    const sqfs_u32 number = inode->base.inode_number;
    /* The kernel keeps inodes by number, and would show one file in place of another. */
    if (basic_type(inode) != child.type || (depth > 0 && number != child.number) || number == 0 ||
        number > walk->super.inode_count || walk->is_seen[number])
        return damaged(walk, "a file has another's number or type");
    walk->is_seen[number] = true;
    TRY(visit_inode(walk, path, inode));
    if (child.type == SQFS_INODE_DIR && !list_directory(walk, inode, &children))
        return damaged(walk, "a directory's list of files makes no sense");
    list_each (next, &children)
        TRY(walk_entry(walk, depth > 0 ? path_join(&walk->arena, path, next->name) : next->name,
                       *next, depth + 1));
    return 0;
}

int squashfs_walk(int fd, const char *name, squashfs_visitor *visit, void *context)
{
    scoped(walk_release) struct squashfs_walk walk = {
        .name = name, .visit = visit, .context = context};

    TRY(open_tables(&walk, fd));
    return walk_entry(
        &walk, "", (struct child){.reference = walk.super.root_inode_ref, .type = SQFS_INODE_DIR},
        0);
}

int squashfs_copy(const struct squashfs_entry *entry, int to_fd)
{
    struct squashfs_walk *walk = entry->walk;
    char block[IO_BLOCK_SIZE];
    sqfs_u64 size = 0;

    sqfs_inode_get_file_size(entry->inode, &size);
    if (size > (uint64_t)(ARCHIVE_SIZE_LIMIT - walk->bytes))
        return fail_too_large(walk->name, ARCHIVE_SIZE_LIMIT);
    walk->bytes += (int64_t)size;
    for (sqfs_u64 done = 0; done < size;) {
        const sqfs_s32 count =
            sqfs_data_reader_read(walk->data, entry->inode, done, block, sizeof(block));
        if (count <= 0)
            return damaged(walk, "a file's content cannot be read");
        TRY(fd_write_all(to_fd, "a temporary file", block, (size_t)count));
        done += (sqfs_u64)count;
    }
    return 0;
}
