#include "compile/kernel.h"

#include "base/log.h"
#include "base/tree.h"

enum {
    KERNEL_FILE_LIMIT = 64 << 20
};

int kernel_read_file(const struct compile_job *job, const char *path, struct buffer *ret)
{
    int root_fd = job->sandbox->root_fd;
    int found = tree_read(root_fd, path_join(job->arena, job->kernel->build_dir, path),
                          KERNEL_FILE_LIMIT, ret);

    return found != 0 ? found
                      : tree_read(root_fd, path_join(job->arena, job->kernel->source_dir, path),
                                  KERNEL_FILE_LIMIT, ret);
}

static int require_file(const struct compile_job *job, const char *path, struct buffer *ret)
{
    int found = kernel_read_file(job, path, ret);

    TRY(found);
    if (!found)
        return fail(STATUS_INPUT, "the headers of %s have no %s in /%s", job->kernel->release, path,
                    job->kernel->build_dir);
    return 0;
}

const char *kernel_config_value(struct arena *arena, const char *config, const char *option)
{
    const char *line = arena_printf(arena, "\nCONFIG_%s=", option);
    const char *value = after_prefix(config, line + 1), *found = strstr(config, line);

    if (!value && !found)
        return NULL;
    value = value ? value : found + strlen(line);
    value += *value == '"';
    return arena_strndup(arena, value, strcspn(value, "\"\n"));
}

static bool is_enabled(struct arena *arena, const char *config, const char *option)
{
    return text_equal(kernel_config_value(arena, config, option), "y");
}

/* Where only kmod could decompress a module, another loader on the node might not. */
static const char *module_compression(struct arena *arena, const char *config)
{
    if (!is_enabled(arena, config, "MODULE_DECOMPRESS"))
        return "none";
    return is_enabled(arena, config, "MODULE_COMPRESS_XZ")     ? "xz"
           : is_enabled(arena, config, "MODULE_COMPRESS_ZSTD") ? "zstd"
           : is_enabled(arena, config, "MODULE_COMPRESS_GZIP") ? "gzip"
                                                               : "none";
}

static int run_tool(const struct compile_job *job, const char *const *argv, struct strings *ret)
{
    autobuffer struct buffer output = {0};
    int status = sandbox_run(job->sandbox, argv, collect_lines, &output);

    TRY(status);
    *ret = text_split(job->arena, buffer_text(&output), "\n");
    if (status != 0 || ret->count == 0)
        return fail(STATUS_COMPILE,
                    "%s does not work in the buildroot of %s\n%.1000s\n"
                    "The recipe's buildroot.packages may lack a package.",
                    argv[0], job->kernel->release, buffer_text(&output));
    return 0;
}

/* The 14 of "gcc-14 (Debian 14.2.0-19) 14.2.0" or of "clang version 14.0.6". */
static long major_version(struct arena *arena, const char *description)
{
    struct strings words = text_split(arena, description, " ");

    list_each (word, &words)
        if (text_matches(*word, "^[0-9]+\\.[0-9]+\\.[0-9]+$"))
            return strtol(*word, NULL, 10);
    return -1;
}

static int find_toolchain(struct compile_job *job, struct kernel_record *record)
{
    struct arena *arena = job->arena;
    const char *built_with = record->kernel_compiler;
    struct strings lines;

    job->compiler = arena_strndup(arena, built_with, strcspn(built_with, " "));
    const char *gcc = strstr(job->compiler, "gcc");
    if (!gcc || !text_is_word(job->compiler))
        return fail(STATUS_TARGET, "%s was built with \"%s\", and nvbuild drives only GCC",
                    record->release, built_with);
    job->tool_prefix = arena_strndup(arena, job->compiler, (size_t)(gcc - job->compiler));
    TRY(run_tool(job, (const char *[]){job->compiler, "--version", NULL}, &lines));
    record->compiler = lines.items[0];
    if (major_version(arena, record->compiler) != major_version(arena, built_with))
        return fail(STATUS_TARGET,
                    "%s was built with %s, and its buildroot has %s\n"
                    "Name the right compiler in the recipe's buildroot.packages.",
                    record->release, built_with, record->compiler);
    if (!text_equal(record->compiler, built_with))
        log_note("the kernel was built with %s; the archive now has %s", built_with,
                 record->compiler);
    TRY(run_tool(job,
                 (const char *[]){arena_printf(arena, "%sld", job->tool_prefix), "--version", NULL},
                 &lines));
    record->linker = lines.items[0];
    return 0;
}

/* Joins adjacent string literals: "a" " " "b" gives `a b`. */
static const char *join_literals(struct arena *arena, const char *source)
{
    autobuffer struct buffer joined = {0};
    bool inside = false;

    for (; *source; source++) {
        if (*source == '"')
            inside = !inside;
        else if (inside)
            buffer_append(&joined, source, 1);
    }
    return arena_strdup(arena, buffer_text(&joined));
}

/* The preprocessor works it out from the headers, so that it owes nothing to the driver's build. */
static int read_vermagic(const struct compile_job *job, const char *config,
                         struct kernel_record *record)
{
    static const char probe[] = "#define INCLUDE_VERMAGIC\n#include <linux/kconfig.h>\n"
                                "#include <linux/vermagic.h>\nnvbuild_vermagic VERMAGIC_STRING\n";
    struct arena *arena = job->arena;
    const char *trees[] = {job->kernel->build_dir, job->kernel->source_dir};
    struct strings argv = {0}, lines;

    TRY(sandbox_put(job->sandbox, "vermagic.c", probe));
    strings_add(arena, &argv, job->compiler, "-E", "-P", "-nostdinc", "/tmp/vermagic.c");
    if (is_enabled(arena, config, "RANDSTRUCT"))
        list_add(arena, &argv, "-DRANDSTRUCT");
    for (size_t i = 0; i < ARRAY_SIZE(trees); i++) {
        const char *arch =
            arena_printf(arena, "-I/%s/arch/%s/include", trees[i], job->lock->arch->source_name);
        strings_add(arena, &argv, arch, path_join(arena, arch, "generated"),
                    arena_printf(arena, "-I/%s/include", trees[i]));
    }
    TRY(run_tool(job, argv.items, &lines));
    record->vermagic = join_literals(arena, lines.items[lines.count - 1]);
    if (!starts_with(record->vermagic, arena_printf(arena, "%s ", record->release)))
        return fail(STATUS_INPUT, "the headers in /%s are those of \"%s\", not of %s",
                    job->kernel->build_dir, record->vermagic, record->release);
    return 0;
}

int compile_inspect_kernel(struct compile_job *job, struct kernel_record *ret)
{
    struct arena *arena = job->arena;
    autobuffer struct buffer text = {0};

    TRY(require_file(job, ".config", &text));
    const char *config = buffer_text(&text);
    const char *hash = kernel_config_value(arena, config, "MODULE_SIG_HASH");
    const char *compiler = kernel_config_value(arena, config, "CC_VERSION_TEXT");
    struct kernel_record record = {
        .release = job->kernel->release,
        .modversions = is_enabled(arena, config, "MODVERSIONS"),
        /* A kernel that checks no signatures ignores one. */
        .signature_hash = hash ? hash : "sha256",
        .accepts_ecdsa = is_enabled(arena, config, "CRYPTO_ECDSA"),
        .compression = module_compression(arena, config),
        .kernel_compiler = compiler ? compiler : "an unknown compiler",
    };
    TRY(find_toolchain(job, &record));
    TRY(read_vermagic(job, config, &record));
    *ret = record;
    return 0;
}

/* A line is "crc name provider export [namespace]", with tabs between. */
static void record_symbol(struct arena *arena, const char *line, struct kernel_record *record)
{
    struct strings fields = text_split(arena, line, "\t");
    int64_t crc;

    if (fields.count < 4 || !text_to_number(fields.items[0], 16, &crc))
        return;
    list_add(arena, &record->symbols,
             (struct kernel_symbol){
                 .name = fields.items[1],
                 .crc = (uint32_t)crc,
                 .provider = path_name(fields.items[2]),
                 .gpl_only = ends_with(fields.items[3], "_GPL"),
                 .namespace = fields.items[4],
             });
}

int kernel_record_symbols(const struct compile_job *job, const struct strings *names,
                          struct kernel_record *record)
{
    autobuffer struct buffer table = {0};

    TRY(require_file(job, "Module.symvers", &table));
    list_each (name, names) {
        autoarena struct arena scratch = {0};
        const char *field = arena_printf(&scratch, "\t%s\t", *name), *found = table.data;
        while ((found = strstr(found, field))) {
            const char *line = found;
            while (line > table.data && line[-1] != '\n')
                line--;
            /* The name must be the line's second field. */
            if (strchr(line, '\t') == found++) {
                record_symbol(job->arena, arena_strndup(&scratch, line, strcspn(line, "\n")),
                              record);
                break;
            }
        }
    }
    return 0;
}
