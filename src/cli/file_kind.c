#include "cli/command.h"
#include "image/disk.h"

enum {
    START_SIZE = 4096,
    CERTIFICATE_LIMIT = 16384
};

#define FORMAT_KEY "^(\xef\xbb\xbf)?[ {]*\"?format\"?: *[\"']?nvbuild-"

/* The first pattern that the start of a text matches counts. */
static const struct {
    const char *pattern;
    struct file_description description;
} texts[] = {
    {FORMAT_KEY "lock",
     {KIND_LOCK, "lock", "a lock, which lists a build's inputs",
      "Build from it with `nvbuild --lock FILE`."}},
    {FORMAT_KEY "matrix",
     {KIND_MATRIX, "matrix", "a matrix of targets", "Build them with `nvbuild matrix FILE`."}},
    {FORMAT_KEY "image",
     {KIND_DEFINITION, "definition", "the definition of a node image",
      "Build it with `nvbuild image FILE`."}},
    {FORMAT_KEY "manifest",
     {KIND_OTHER, "manifest", "an artifact's manifest",
      "Name the artifact itself, or use `nvbuild verify --root DIR` for an installed one."}},
    {FORMAT_KEY "install",
     {KIND_OTHER, "install-record", "the record of what `nvbuild install` wrote",
      "Check that installation with `nvbuild verify --root DIR`."}},
    {FORMAT_KEY "(os|drivers|gpus|kernels|fixes|diagnoses)",
     {KIND_OTHER, "recipe", "a recipe", "Give its directory to --recipes."}},
    {"\"spdxVersion\"",
     {KIND_OTHER, "sbom", "an SBOM, which lists what an artifact contains",
      "Give it to a scanner. `nvbuild push ARTIFACT REF --sign` uploads it with its artifact."}},
    {"\"dsseEnvelope\"",
     {KIND_OTHER, "signature", "the signature of a disk image",
      "Keep it beside the disk, and run `nvbuild verify DISK`."}},
    {"\"buildDefinition\"",
     {KIND_OTHER, "provenance", "the provenance of an artifact", "Name the artifact beside it."}},
    {"^[0-9a-f]{64}  ",
     {KIND_OTHER, "checksums", "a list of checksums",
      "Check the files with `sha256sum -c FILE` in its directory."}},
    {"^-----BEGIN [A-Z ]*PRIVATE KEY",
     {KIND_OTHER, "key", "a private key", "Give it to --key, and keep it secret."}},
    {"^-----BEGIN CERTIFICATE", {KIND_OTHER, "certificate", "a certificate", "Give it to --cert."}},
    {"^<testsuite ",
     {KIND_OTHER, "junit", "a report of tests in JUnit's XML", "Give it to your CI system."}},
    {"^#cloud-config|\"ignition\": *\\{",
     {KIND_OTHER, "user-data", "user data for a node's first boot",
      "Give it to the machine when you create it."}},
    {"^skip=[0-9]+$",
     {KIND_OTHER, "runfile", "a runfile, which is NVIDIA's installer",
      "Build from it with `nvbuild --kernel K --runfile FILE`."}},
};

static struct file_description describe_by_name(struct arena *arena, const char *path, bool is_text)
{
    for (const struct format *const *format = all_formats; *format; format++) {
        const struct strings sidecars = text_split(arena, (*format)->sidecar_suffixes ?: "", " ");
        if (!is_text && ends_with(path, (*format)->suffix))
            return (struct file_description){KIND_ARTIFACT, "artifact", "an artifact",
                                             "`nvbuild inspect FILE` describes it."};
        if (list_any(suffix, &sidecars, is_text && ends_with(path, *suffix)))
            return (struct file_description){
                KIND_OTHER, "settings",
                arena_printf(arena, "a file of settings for deploying the %s artifact beside it",
                             (*format)->name),
                "Its first lines say how to use it."};
    }
    if (is_text && ends_with(path, ".log"))
        return (struct file_description){KIND_OTHER, "log", "a log", "Read it with a pager."};
    return (struct file_description){KIND_UNKNOWN, NULL, NULL, NULL};
}

struct file_description file_describe(struct arena *arena, const char *path)
{
    struct file_description found = {KIND_UNKNOWN, NULL, NULL, NULL};
    char start[CERTIFICATE_LIMIT + 1] = "";
    struct stat info;

    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode))
        return found;
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = pread(fd, start, sizeof(start) - 1, 0);
    if (size <= 0)
        return size == 0 ? describe_by_name(arena, path, true) : found;
    autocertificate X509 *certificate = certificate_parse(start, (size_t)size);
    const bool is_der = certificate != NULL;
    start[START_SIZE] = '\0';
    const bool is_text = (ssize_t)strlen(start) == MIN(size, START_SIZE);
    for (size_t i = 0; !found.id && i < ARRAY_SIZE(texts); i++)
        if (is_der ? text_equal(texts[i].description.id, "certificate")
                   : is_text && text_matches(start, texts[i].pattern))
            found = texts[i].description;
    if (!found.id && !is_text && disk_detect(path))
        found = (struct file_description){
            KIND_DISK, "disk", "a disk image",
            "`nvbuild verify FILE` checks its signature, and `nvbuild test FILE` boots it. Upload "
            "it with your cloud's own tool."};
    return found.id ? found : describe_by_name(arena, path, is_text);
}
