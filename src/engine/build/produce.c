/* Packing a build's artifacts one after another, and verifying each while the next is packed. */
#include "engine/build/publish.h"

#include "verify/verify.h"

enum {
    VERIFYING_LIMIT = 4
};

struct product {
    struct outputs *outputs;
    const struct pack_job *job;
    struct manifest manifest;
    struct output *output, *sbom;
    const char *key; /* in the cache, for one that other builds make alike; or NULL */

    struct task verifying;
    int spool_fd;
    int gaps_fd; /* the task writes a line for each thing that it could not check */
};

DEFINE_LIST(products, struct product *);

static void products_release(struct products *products)
{
    list_each (product, products) {
        task_cancel(&(*product)->verifying);
        close_fd(&(*product)->spool_fd);
        close_fd(&(*product)->gaps_fd);
    }
}

/* Reads back the very bytes that are to be published. */
static int verify(const struct product *product, struct artifact *artifact)
{
    const struct pack_job *job = product->job;
    const struct output *output = product->output;
    const double began = seconds_now();
    struct verdict verdict;

    log_progress("verify", "%s", path_name(output->path));
    TRY(artifact_open_output(job->arena, output->file.fd, output->path, product->spool_fd,
                             job->cache, artifact));
    TRY(verify_artifact(job->arena, artifact, job->signer ? job->signer->certificate : NULL,
                        &verdict));
    if (verdict_report(&verdict, output->path) < 0)
        return fail(STATUS_INPUT, "what this build made does not pass verification, so nothing was "
                                  "written\nThe lines above name each fault. Try without your "
                                  "patches and extra modules, or with --stock-build.");
    log_line("verify", "%zu files, %zu modules, %zu symbols (%.1f s)",
             artifact->manifest.files.count, verdict.modules, verdict.symbols,
             seconds_now() - began);
    const char *gaps = strings_join(job->arena, &verdict.not_checked, "\n");
    return fd_write_all(product->gaps_fd, "a verdict", gaps, strlen(gaps));
}

static int verify_and_describe(const void *context)
{
    const struct product *product = context;
    const struct pack_job *job = product->job;
    autoartifact struct artifact artifact = ARTIFACT_INIT;

    TRY(verify(product, &artifact));
    autojson json_t *sbom =
        sbom_make(job->arena, &(struct subject){.lock = &product->manifest.lock,
                                                .driver = &artifact,
                                                .identity = manifest_identity(&artifact.manifest),
                                                .name = path_name(product->output->path),
                                                .sha256 = product->output->sha256.hex});
    const char *text = json_render(job->arena, sbom);
    TRY(fd_write_all(product->sbom->file.fd, product->sbom->path, text, strlen(text)));
    if (!product->key)
        return 0;
    TRY(cache_remember(job->cache, product->key, product->output->file.fd));
    /* Under the package's hash, so that it is never taken for that of another build's package. */
    return cache_remember(job->cache, cache_key(job->arena, "sbom", product->output->sha256.hex),
                          product->sbom->file.fd);
}

static int start_verifying(struct product *product)
{
    product->spool_fd = TRY(tree_create(product->job->payload.root_fd, "spool"));
    product->gaps_fd = TRY(file_in_memory(NULL, 0));
    TRY(task_start(&product->verifying, verify_and_describe, product));
    close_fd(&product->spool_fd);
    return 0;
}

static int await(struct product *product)
{
    autobuffer struct buffer gaps = {0};

    if (product->gaps_fd < 0)
        return 0;
    TRY(task_wait(&product->verifying));
    TRY(fd_read_back(product->gaps_fd, "a verdict", SMALL_FILE_LIMIT, &gaps));
    close_fd(&product->gaps_fd);
    product->output->not_checked = text_split(product->outputs->arena, buffer_text(&gaps), "\n");
    return 0;
}

static int copy_in(const char *path, const struct output *output)
{
    autoclose int fd = TRY(file_open(path));

    return extent_copy(extent_of_file(fd), output->path, output->file.fd);
}

/* Returns 1 if an earlier build has packed and verified it, and it is now in the outputs. */
static int recall(const struct product *product)
{
    const struct pack_job *job = product->job;
    const char *package = NULL, *sbom = NULL;

    if (!product->key || !TRY(cache_recall(job->arena, job->cache, product->key, &package)) ||
        !TRY(cache_recall(job->arena, job->cache, cache_key(job->arena, "sbom", path_name(package)),
                          &sbom)))
        return 0;
    TRY(copy_in(package, product->output));
    TRY(copy_in(sbom, product->sbom));
    return 1;
}

static int add_sidecars(const struct product *product)
{
    const struct pack_job *job = product->job;
    struct sidecars sidecars = pack_sidecars(job, product->manifest.format);
    struct output *output = product->output;

    list_each (sidecar, &sidecars) {
        if (sidecar->text)
            TRY(publish_add_text(
                product->outputs, job->name, sidecar->suffix,
                text_replace(job->arena, sidecar->text, "{sha256}", output->sha256.hex),
                &output->sidecars));
        else
            list_add(job->arena, &output->sidecars,
                     outputs_add_link(product->outputs,
                                      arena_printf(job->arena, "%s%s", job->name, sidecar->suffix),
                                      output));
    }
    return 0;
}

static int produce(struct product *product, bool reopened)
{
    const struct pack_job *job = product->job;
    const struct format *format = product->manifest.format;
    const char *name = part_file_name(job->arena, &product->manifest, job->name);
    const double began = seconds_now();

    TRY(outputs_add(product->outputs, name, format->name, &product->output));
    TRY(outputs_add(product->outputs, arena_printf(job->arena, "%s" SBOM_SUFFIX, name), NULL,
                    &product->sbom));
    struct output *output = product->output;
    /* The package of NVIDIA's files says nothing of the kernel. */
    if (job->cache && product->manifest.part.kind == PART_DRIVER)
        product->key = cache_key(job->arena, "package",
                                 json_line(job->arena, manifest_to_json(&product->manifest)));
    const int is_recalled = TRY(recall(product));
    if (!is_recalled)
        TRY(reopened
                ? pack_rewrite(job, output->file.fd, output->path)
                : pack_write(job, format, product->manifest.part, output->file.fd, output->path));
    /* The disk can take it while it is verified, and publishing need not wait. */
    sync_file_range(output->file.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    TRY(sha256_of_file(output->file.fd, output->path, &output->sha256));
    log_line("pack", "%s, %s%s (%.1f s)", format->name,
             size_text(extent_of_file(output->file.fd).size).text,
             is_recalled ? ", from the cache" : "", seconds_now() - began);
    if (!is_recalled)
        TRY(start_verifying(product));
    return add_sidecars(product);
}

static struct product *new_product(struct outputs *outputs, const struct pack_job *job,
                                   const struct format *format, struct part part)
{
    return arena_copy(job->arena, (struct product){.outputs = outputs,
                                                   .job = job,
                                                   .manifest = pack_manifest(job, format, part),
                                                   .spool_fd = -1,
                                                   .gaps_fd = -1});
}

static int produce_all(const struct products *products, int threads, bool reopened)
{
    const size_t limit = (size_t)MIN(threads, VERIFYING_LIMIT);

    for (size_t i = 0; i < products->count; i++) {
        if (i >= limit)
            TRY(await(products->items[i - limit]));
        TRY(produce(products->items[i], reopened));
    }
    list_each (product, products)
        TRY(await(*product));
    return 0;
}

int publish_add(struct outputs *outputs, const struct pack_job *job)
{
    scoped(products_release) struct products products = {0};

    list_each (format, &job->manifest.lock.formats) {
        const struct parts parts = parts_of(job->arena, &job->manifest.lock, *format);
        list_each (part, &parts)
            list_add(job->arena, &products, new_product(outputs, job, *format, *part));
    }
    return produce_all(&products, job->threads, false);
}

int publish_add_reopened(struct outputs *outputs, const struct pack_job *job)
{
    scoped(products_release) struct products products = {0};

    list_add(job->arena, &products,
             new_product(outputs, job, job->manifest.format, job->manifest.part));
    return produce_all(&products, job->threads, true);
}
