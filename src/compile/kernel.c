#include "compile/compile.h"

/* Finding, in the buildroot, the compiler and linker that the kernel was built with. */

const char *toolchain_locate(const struct compile_job *job, const char *name)
{
    strings_each (directory,
                  text_split(job->arena, sandbox_search_path(job->arena, job->sandbox), ":"))
        if (tree_has(job->sandbox->root_fd, path_join(job->arena, directory, name)))
            return path_join(job->arena, directory, name);
    return NULL;
}

static const char *remedy(const struct compile_job *job)
{
    return text_equal(job->kernel->flavor, "local")
               ? "Give the kernel's own toolchain with --toolchain DIR: best is the root of the "
                 "image that built it."
               : "The recipe's buildroot.packages may lack a package, or name the wrong one.";
}

/* Runs a program that must succeed and print something. */
static int toolchain_run(const struct compile_job *job, const char *const *argv,
                         struct strings *ret_lines)
{
    autobuffer struct buffer output = {0};
    int status = TRY(sandbox_run(job->sandbox, argv, collect_lines, &output));

    *ret_lines = text_split(job->arena, buffer_text(&output), "\n");
    if (status != 0 && text_matches(buffer_text(&output), "CPU (does not support|ISA level)"))
        return fail(STATUS_OTHER,
                    "the compiler of %s needs a newer processor than this host has\n%.1000s\n"
                    "Build on a newer machine, or let a virtual one show the host's processor.",
                    job->kernel->release, buffer_text(&output));
    if (status != 0 || ret_lines->count == 0)
        return fail(STATUS_COMPILE, "%s does not work in the buildroot of %s\n%.1000s\n%s", argv[0],
                    job->kernel->release, buffer_text(&output), remedy(job));
    return 0;
}

static int version_of(const struct compile_job *job, const char *program, const char **ret)
{
    struct strings lines;

    TRY(toolchain_run(job, TEXTS(program, "--version"), &lines));
    *ret = lines.items[0];
    return 0;
}

/* The kernel names its compiler as it was called, which may be "gcc" for what is gcc-14 here. */
static int choose_gcc(struct compile_job *job, const char *built_with, long major)
{
    struct arena *arena = job->arena;
    const char *called = path_name(text_before(arena, built_with, " "));
    const char *cross = job->kernel->buildroot.arch == job->lock->arch
                            ? ""
                            : arena_printf(arena, "%s-linux-gnu-", job->lock->arch->name);
    const char *numbered = arena_printf(arena, "%sgcc-%ld", cross, major);
    const char *plain = arena_printf(arena, "%sgcc", cross);

    if (!strstr(called, "gcc") || !text_is_word(called))
        return fail(STATUS_TARGET,
                    "%s was built with \"%s\", and nvbuild drives only GCC and Clang",
                    job->kernel->release, built_with);
    const char *compiler = starts_with(called, cross) && toolchain_locate(job, called) ? called
                           : toolchain_locate(job, numbered) || !toolchain_locate(job, plain)
                               ? numbered
                               : plain;
    const char *prefix =
        arena_strndup(arena, compiler, (size_t)(strstr(compiler, "gcc") - compiler));
    if (!*cross && !toolchain_locate(job, arena_printf(arena, "%sld", prefix)))
        prefix = "";
    job->tools = (struct toolchain){compiler,
                                    arena_printf(arena, "%sld", prefix),
                                    arena_printf(arena, "%sobjdump", prefix),
                                    arena_printf(arena, "%sstrip", prefix),
                                    {0}};
    if (*cross)
        strings_printf(arena, &job->tools.variables, "CROSS_COMPILE=%s", cross);
    return 0;
}

static void choose_clang(struct compile_job *job, const char *config, long major)
{
    struct arena *arena = job->arena;

    /* Where Debian keeps each LLVM's programs under their plain names. */
    if (!job->sandbox->prefix)
        job->sandbox->prefix = arena_printf(arena, "usr/lib/llvm-%ld", major);
    job->tools = (struct toolchain){"clang", "ld", "objdump", "strip", {0}};
    if (kernel_config_enabled(arena, config, "LD_IS_LLD")) {
        job->tools = (struct toolchain){"clang", "ld.lld", "llvm-objdump", "llvm-strip", {0}};
        list_add(arena, &job->tools.variables, "LLVM=1");
    }
    if (kernel_config_enabled(arena, config, "AS_IS_GNU"))
        list_add(arena, &job->tools.variables, "LLVM_IAS=0");
}

/* They were built for the system that built the kernel. */
static int check_helpers(const struct compile_job *job, const char *config)
{
    for (const struct kbuild_helper *helper = kbuild_helpers; helper->path; helper++) {
        const char *path = arena_printf(job->arena, "/%s/%s", job->kernel->build_dir, helper->path);
        autoclose int fd = tree_open(job->sandbox->root_fd, path, O_PATH);
        autobuffer struct buffer output = {0};
        if (helper->option && !kernel_config_enabled(job->arena, config, helper->option))
            continue;
        if (helper->option && fd < 0)
            return fail(STATUS_TARGET,
                        "%s has CONFIG_%s, and its headers lack %s\n"
                        "Use the whole headers, or the directory in which that kernel was built.",
                        job->kernel->release, helper->option, helper->path);
        int status = TRY(
            fd < 0 ? 0 : sandbox_run(job->sandbox, TEXTS(path, "--help"), collect_lines, &output));
        if (status == 126 || status == PROCESS_NOT_STARTED ||
            strstr(buffer_text(&output), "GLIBC_"))
            return fail(STATUS_TARGET, "the %s of %s cannot run in its buildroot\n%.500s\n%s",
                        helper->path, job->kernel->release, buffer_text(&output), remedy(job));
    }
    return 0;
}

/* Sets the job's tools and the sandbox's search path, and records their versions. */
static int toolchain_find(struct compile_job *job, const char *config, struct kernel_record *record)
{
    struct arena *arena = job->arena;
    const char *built_with = record->kernel_compiler;
    const long major = compiler_major_version(arena, built_with);

    job->sandbox->prefix = job->kernel->toolchain_dir;
    if (strstr(built_with, "clang version"))
        choose_clang(job, config, major);
    else
        TRY(choose_gcc(job, built_with, major));
    TRY(version_of(job, job->tools.compiler, &record->compiler));
    /* Past the name that it was called by. */
    bool is_same = text_equal(strchr(record->compiler, ' '), strchr(built_with, ' '));
    if (compiler_major_version(arena, record->compiler) != major)
        return fail(STATUS_TARGET, "%s was built with %s, and its buildroot has %s\n%s",
                    record->release, built_with, record->compiler, remedy(job));
    if (!is_same && text_equal(job->kernel->flavor, "local") &&
        kernel_config_enabled(arena, config, "GCC_PLUGINS"))
        return fail(STATUS_TARGET,
                    "%s has GCC plugins, which only %s can load; its buildroot has %s\n%s",
                    record->release, built_with, record->compiler, remedy(job));
    if (!is_same)
        log_note("the kernel was built with %s; the buildroot has %s", built_with,
                 record->compiler);
    TRY(version_of(job, job->tools.linker, &record->linker));
    return check_helpers(job, config);
}

static int require_file(const struct compile_job *job, const char *path, struct buffer *ret)
{
    if (!TRY(kernel_read_file(job->sandbox->root_fd, job->kernel, path, ret)))
        return fail(STATUS_INPUT, "the headers of %s have no %s in /%s", job->kernel->release, path,
                    job->kernel->build_dir);
    return 0;
}

/* What the kernel can decompress by itself. */
static const char *module_compression(struct arena *arena, const char *config)
{
    if (!kernel_config_enabled(arena, config, "MODULE_DECOMPRESS"))
        return "none";
    return kernel_config_enabled(arena, config, "MODULE_COMPRESS_XZ")     ? "xz"
           : kernel_config_enabled(arena, config, "MODULE_COMPRESS_ZSTD") ? "zstd"
           : kernel_config_enabled(arena, config, "MODULE_COMPRESS_GZIP") ? "gzip"
                                                                          : "none";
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
    strings_add(arena, &argv, job->tools.compiler, "-E", "-P", "-nostdinc", "/tmp/vermagic.c");
    if (kernel_config_enabled(arena, config, "RANDSTRUCT"))
        list_add(arena, &argv, "-DRANDSTRUCT");
    for (size_t i = 0; i < ARRAY_SIZE(trees); i++) {
        const char *arch =
            arena_printf(arena, "-I/%s/arch/%s/include", trees[i], job->lock->arch->source_name);
        strings_add(arena, &argv, arch, path_join(arena, arch, "generated"),
                    arena_printf(arena, "-I/%s/include", trees[i]));
    }
    TRY(toolchain_run(job, argv.items, &lines));
    record->vermagic = join_literals(arena, lines.items[lines.count - 1]);
    if (!starts_with(record->vermagic, arena_printf(arena, "%s ", record->release)))
        return fail(STATUS_INPUT, "the headers in /%s are those of \"%s\", not of %s",
                    job->kernel->build_dir, record->vermagic, record->release);
    return 0;
}

/* Without one of these, kbuild would leave BTF out and still succeed. */
static int check_btf(const struct compile_job *job, const char *config)
{
    const bool has_image =
        tree_has(job->sandbox->root_fd, path_join(job->arena, job->kernel->build_dir, "vmlinux"));
    const char *lack = !kernel_config_enabled(job->arena, config, "DEBUG_INFO_BTF_MODULES")
                           ? "it lacks CONFIG_DEBUG_INFO_BTF_MODULES"
                       : !has_image                       ? "its headers come without vmlinux"
                       : !toolchain_locate(job, "pahole") ? "its buildroot has no pahole"
                                                          : NULL;

    return lack ? fail(STATUS_TARGET, "modules for %s cannot have BTF: %s\nBuild without --btf.",
                       job->kernel->release, lack)
                : 0;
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
        .modversions = kernel_config_enabled(arena, config, "MODVERSIONS"),
        /* A kernel that checks no signatures ignores one. */
        .signature_hash = hash ?: "sha256",
        .accepts_ecdsa = kernel_config_enabled(arena, config, "CRYPTO_ECDSA"),
        .compression = module_compression(arena, config),
        .squashfs_zstd = kernel_config_enabled(arena, config, "SQUASHFS_ZSTD"),
        .kernel_compiler = compiler ?: "an unknown compiler",
    };
    TRY(toolchain_find(job, config, &record));
    job->versions_from_dwarf = kernel_config_enabled(arena, config, "GENDWARFKSYMS");
    /* NVIDIA's prebuilt core draws thousands of warnings. What objtool writes stays the same. */
    if (kernel_config_enabled(arena, config, "OBJTOOL_WERROR"))
        list_add(arena, &job->tools.variables, "CONFIG_OBJTOOL_WERROR=");
    TRY(read_vermagic(job, config, &record));
    if (job->lock->btf)
        TRY(check_btf(job, config));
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

    /* An OFED stack replaces some of the kernel's modules, so its table goes first. */
    TRY(tree_read(job->sandbox->root_fd, SYMVERS_PATH, LARGE_FILE_LIMIT, &table));
    buffer_printf(&table, "\n");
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
                record_symbol(job->arena, text_before(&scratch, line, "\n"), record);
                break;
            }
        }
    }
    return 0;
}
