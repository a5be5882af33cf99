/* Node lists as kubectl, Ansible and parallel shells save them. */
#include <iconv.h>

#include "fleet/fleet.h"
#include "protocol/node_files.h"

#define ADVICE                                                                                     \
    "Save `kubectl get nodes -o json`, or each node's `nvbuild-node status --json`, also through " \
    "Ansible."

enum {
    LIST_LIMIT = 256 << 20,
    TEXT_LIMIT = 300,
    ID_DIGITS = 12 /* as in the label */
};

struct source_file {
    struct fleet *fleet;
    const char *path;
    const char *host; /* that the text has named for what follows; or NULL */
    size_t found;
};

/* The length of a character that would steer a terminal or reverse the text; 0 for any other. */
static size_t control_length(const unsigned char *c)
{
    if (iscntrl(*c))
        return 1;
    if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
        return 2;
    const bool is_bidi = c[0] == 0xe2 && ((c[1] == 0x80 && c[2] >= 0xa8 && c[2] <= 0xae) ||
                                          (c[1] == 0x81 && c[2] >= 0xa6 && c[2] <= 0xa9));
    return is_bidi ? 3 : 0;
}

/* One line of limited length; NULL if nothing is left. */
static const char *plain_line(struct arena *arena, const char *text)
{
    char line[TEXT_LIMIT + 4];
    size_t length = 0;

    for (const unsigned char *c = (const unsigned char *)(text ?: "");
         *c && length + 1 < sizeof(line);) {
        const size_t skipped = control_length(c);
        if (length >= TEXT_LIMIT && (*c & 0xc0) != 0x80)
            break;
        line[length++] = (char)(skipped ? ' ' : *c);
        c += skipped ?: 1;
    }
    line[length] = '\0';
    const char *trimmed = text_trim(arena, line);
    return *trimmed ? trimmed : NULL;
}

#define member(object, ...) member_at(object, TEXTS(__VA_ARGS__))
static json_t *member_at(json_t *object, const char *const *keys)
{
    for (; *keys; keys++)
        object = json_object_get(object, *keys);
    return object;
}

#define text_at(arena, object, ...)                                                                \
    plain_line(arena, json_string_value(member(object, __VA_ARGS__)))

static void add_node(struct source_file *file, struct fleet_node node, bool has_gpu)
{
    struct fleet *fleet = file->fleet;
    const char *name = path_name(file->path), *dot = strrchr(name, '.');

    if (dot && word_in(dot, ".json .txt .log .out"))
        name = arena_strndup(fleet->arena, name, (size_t)(dot - name));
    node.name = node.name ?: plain_line(fleet->arena, name) ?: "unnamed";
    if (!node.state || !word_in(node.state, "ready unhealthy waiting down"))
        node.state = "unknown";
    const bool has_id = node.build_id && strspn(node.build_id, "0123456789abcdef") >= ID_DIGITS;
    node.build_id = has_id ? arena_strndup(fleet->arena, node.build_id, ID_DIGITS) : NULL;
    node.order = fleet->nodes.count;
    file->found++;
    if (has_gpu)
        list_add(fleet->arena, &fleet->nodes, node);
    else
        fleet->without_gpu++;
}

/* From the API server. */

static void read_conditions(struct arena *arena, json_t *conditions, struct fleet_node *node)
{
    const char *outage = NULL;
    json_t *condition;
    size_t i;

    json_array_foreach (conditions, i, condition) {
        const char *type = json_string_value(member(condition, "type"));
        const char *status = json_string_value(member(condition, "status"));
        if (text_equal(type, "Ready") && !text_equal(status, "True"))
            outage = arena_printf(arena, "kubelet is not ready: %s",
                                  text_at(arena, condition, "message") ?: "no reason");
        if (!(text_equal(type, "GPUProblem") && text_equal(status, "True")) &&
            !(text_equal(type, "AcceleratedHardwareReady") && text_equal(status, "False")))
            continue;
        if (!node->problem || text_equal(type, "GPUProblem"))
            node->problem = text_at(arena, condition, "message");
        if (!node->state || text_equal(node->state, "ready"))
            node->state = "unhealthy";
    }
    /* The gate may be holding it, and then no label changes. */
    if (outage) {
        node->state = node->action = NULL;
        node->problem = outage;
    }
}

static bool shows_gpu(json_t *labels, json_t *status)
{
    for (void *at = json_object_iter(labels); at; at = json_object_iter_next(labels, at)) {
        const char *key = json_object_iter_key(at);
        if (starts_with(key, LABEL_PREFIX) || text_equal(key, "nvidia.com/gpu.present") ||
            (starts_with(key, "feature.node.kubernetes.io/pci-") && ends_with(key, "10de.present")))
            return true;
    }
    return member(status, "capacity", "nvidia.com/gpu");
}

static void read_cluster_node(struct source_file *file, json_t *object)
{
    struct arena *arena = file->fleet->arena;
    json_t *labels = member(object, "metadata", "labels"), *status = member(object, "status");
    const char *healthy = text_at(arena, labels, LABEL_PREFIX "healthy");
    struct fleet_node node = {.name = text_at(arena, object, "metadata", "name"),
                              .state = text_at(arena, labels, LABEL_PREFIX "state"),
                              .action = text_at(arena, labels, LABEL_PREFIX "action"),
                              .driver = text_at(arena, labels, LABEL_PREFIX "driver-version"),
                              .flavor = text_at(arena, labels, "nvidia.com/gpu.driver-flavor"),
                              .build_id = text_at(arena, labels, LABEL_PREFIX "build-id"),
                              .kernel = text_at(arena, status, "nodeInfo", "kernelVersion"),
                              .gpu = text_at(arena, labels, LABEL_PREFIX "gpu.product")
                                         ?: text_at(arena, labels, "nvidia.com/gpu.product"),
                              .update = text_at(arena, labels, LABEL_PREFIX "update"),
                              .held_kernel = text_at(arena, labels, LABEL_PREFIX "kernel-held"),
                              .is_rolled_back = member(labels, LABEL_PREFIX "rolled-back") != NULL,
                              .is_cordoned = json_is_true(member(object, "spec", "unschedulable"))};

    text_to_number(text_at(arena, labels, LABEL_PREFIX "gpu.count") ?: "", 10, &node.gpus);
    node.may_be_stale = !node.state && node.driver;
    if (!node.state && healthy)
        node.state = text_equal(healthy, "true") ? "ready" : "unhealthy";
    const bool is_ours = node.state || node.driver;
    read_conditions(arena, member(status, "conditions"), &node);
    /* GPU Feature Discovery knows the driver of a node that has not moved to nvbuild yet. */
    if (!is_ours) {
        node.driver = text_at(arena, labels, "nvidia.com/cuda.driver-version.full");
        node.problem = node.problem ?: "it has no labels of nvbuild";
    }
    add_node(file, node, shows_gpu(labels, status));
}

/* From the agent. */

/* As the label has it, so that both kinds of list name a GPU alike. */
static const char *product_of(struct arena *arena, json_t *gpus)
{
    const char *product = NULL;
    json_t *gpu;
    size_t i;

    json_array_foreach (gpus, i, gpu) {
        const char *name = text_at(arena, gpu, "name");
        product = !product || text_equal(product, name) ? name : "mixed";
    }
    return product ? label_value(arena, product) : NULL;
}

static void read_status(struct source_file *file, json_t *status)
{
    struct arena *arena = file->fleet->arena;
    const char *hostname = text_at(arena, status, "hostname");
    struct fleet_node node = {
        .name = file->host ?: (hostname && !starts_with(hostname, "localhost") ? hostname : NULL),
        .state = text_at(arena, status, "state"),
        .action = text_at(arena, status, "action"),
        .driver = text_at(arena, status, "loaded", "version")
                      ?: text_at(arena, status, "installed", "version"),
        .flavor = text_at(arena, status, "loaded", "flavor"),
        .build_id = text_at(arena, status, "build_id"),
        .kernel = text_at(arena, status, "kernel"),
        .gpu = product_of(arena, member(status, "gpus")),
        .gpus = json_integer_value(member(status, "served")),
        .update = text_at(arena, status, "update", "version"),
        .held_kernel = text_at(arena, status, "kernel_held", "kernel"),
        .is_rolled_back = json_is_true(member(status, "rolled_back"))};
    json_t *finding;
    size_t i;

    if (json_is_true(member(status, "update_waits"))) {
        node.update = text_at(arena, status, "next_boot", "driver");
        node.next_kernel = text_at(arena, status, "next_boot", "kernel");
    }
    const bool is_ready = json_is_true(member(status, "ready"));
    node.state = node.state ?: is_ready ? "ready" : "down";
    json_array_foreach (member(status, "findings"), i, finding) {
        if (!is_ready && !node.problem && text_equal(text_at(arena, finding, "state"), node.state))
            node.problem = text_at(arena, finding, "problem");
    }
    add_node(file, node, node.gpu || !is_ready);
}

static void add_silent_node(struct source_file *file, const char *reason)
{
    struct arena *arena = file->fleet->arena;

    add_node(file,
             (struct fleet_node){
                 .name = file->host,
                 .problem = arena_printf(arena, "no status: %s",
                                         plain_line(arena, reason) ?: "it printed nothing")},
             true);
}

static bool is_status(json_t *object)
{
    return member(object, "installed") && member(object, "ready");
}

/* From Ansible: what the command module returns, or why it could not run. */
static void read_result(struct source_file *file, json_t *result)
{
    struct arena *arena = file->fleet->arena;
    const char *printed = json_string_value(member(result, "stdout")) ?: "";
    autojson json_t *status = json_loads(strchrnul(printed, '{'), JSON_DISABLE_EOF_CHECK, NULL);
    const char *name = path_name(file->path), *named = file->host;

    /* --tree names each file after its host. */
    if (!named && !ends_with(name, ".json") && !text_equal(name, "-"))
        file->host = plain_line(arena, name);
    if (is_status(status))
        read_status(file, status);
    else
        add_silent_node(file, text_at(arena, status, "error", "message") ?: text_at(arena, result, "stderr") ?: text_at(arena, result, "msg"));
    file->host = named;
}

/* The json callback. Of a host's tasks, only those that ran the agent or failed to reach it count.
 */
static void read_plays(struct source_file *file, json_t *plays)
{
    json_t *play, *task, *result;
    const char *host;
    size_t i, j;

    json_array_foreach (plays, i, play) {
        json_array_foreach (member(play, "tasks"), j, task) {
            json_object_foreach(member(task, "hosts"), host, result)
            {
                autofree char *command = json_dumps(member(result, "cmd"), JSON_ENCODE_ANY);
                file->host = plain_line(file->fleet->arena, host);
                if (member(result, "unreachable") ||
                    (command && strstr(command, "nvbuild-node") && strstr(command, "status")))
                    read_result(file, result);
            }
        }
    }
    file->host = NULL;
}

static int read_value(struct source_file *file, json_t *value)
{
    json_t *list = json_is_array(value) ? value : member(value, "items"), *item;
    size_t i;

    if (json_is_array(list)) {
        file->found++;
        json_array_foreach (list, i, item) {
            TRY(read_value(file, item));
        }
    } else if (text_equal(json_string_value(member(value, "kind")), "Node") ||
               member(value, "status", "nodeInfo")) {
        read_cluster_node(file, value);
    } else if (is_status(value)) {
        read_status(file, value);
    } else if (member(value, "plays")) {
        read_plays(file, member(value, "plays"));
    } else if (member(value, "rc") || member(value, "unreachable") || member(value, "msg")) {
        read_result(file, value);
    } else if (member(value, "error", "message")) {
        add_silent_node(file, json_string_value(member(value, "error", "message")));
    } else {
        return fail(STATUS_INPUT, "%s has JSON that describes no node\n" ADVICE, file->path);
    }
    return 0;
}

/* The text around the JSON. */

/* Without a byte order mark, colors, or the UTF-16 of PowerShell's `>`. */
static int to_plain_text(const char *path, struct buffer *text)
{
    if (starts_with(buffer_text(text), "\xff\xfe") || starts_with(buffer_text(text), "\xfe\xff")) {
        size_t left = text->size, room = text->size * 2;
        autofree char *wide = must_allocate(malloc(room));
        char *from = text->data, *to = wide;
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)converter == -1)
            return fail(STATUS_INPUT, "%s is in UTF-16\nSave it as UTF-8.", path);
        const size_t result = iconv(converter, &from, &left, &to, &room);
        iconv_close(converter);
        if (result == (size_t)-1)
            return fail(STATUS_INPUT, "%s is damaged UTF-16\nSave it again, as UTF-8.", path);
        text->size = 0;
        buffer_append(text, wide, (size_t)(to - wide));
    }
    if (strlen(buffer_text(text)) != text->size)
        return fail(STATUS_INPUT, "%s is no text\nIf it is compressed, unpack it. " ADVICE, path);
    char *to = text->size > 0 ? strchr(text->data, '\033') : NULL;
    for (const char *from = to; from && from <= text->data + text->size;) {
        if (starts_with(from, "\033[") && from[2 + strspn(from + 2, "0123456789;")] == 'm')
            from = strchr(from, 'm') + 1;
        else
            *to++ = *from++;
    }
    return 0;
}

/* The length of NAME in Ansible's "NAME | ..." or a parallel shell's "NAME: {"; else 0. */
static size_t host_length(const char *line)
{
    const size_t length = strcspn(line, " \t\r\n{[\"");

    if (length > 0 && starts_with(line + length, " | "))
        return length;
    return length > 1 && line[length - 1] == ':' && starts_with(line + length, " {") ? length - 1
                                                                                     : 0;
}

static int fail_at(const struct source_file *file, const char *text, const char *at,
                   const char *fault)
{
    size_t line = 1;

    for (; text < at; text++)
        line += *text == '\n';
    return fail(STATUS_INPUT, "%s:%zu: %s\n" ADVICE, file->path, line,
                plain_line(file->fleet->arena, fault));
}

static int read_text(struct source_file *file, const char *text)
{
    struct arena *arena = file->fleet->arena;
    const char *end = text + strlen(text), *last_words = NULL;
    json_error_t error;

    for (const char *at = text; *(at += strspn(at, " \t\r\n"));) {
        const size_t length = host_length(at), ahead = strcspn(at, "{\n");
        const bool is_list = *at == '[' && strchr("{]", at[1 + strspn(at + 1, " \t\r\n")]);
        if (length > 0 && file->host)
            add_silent_node(file, last_words);
        if (length > 0)
            file->host = plain_line(arena, arena_strndup(arena, at, length));
        const char *start = is_list ? at : at + ahead;
        /* Other lines are a program's messages. */
        if (!is_list && (*start != '{' || (start != at && length == 0))) {
            if (starts_with(at, "apiVersion:") || starts_with(at, "NAME "))
                return fail_at(file, text, at, "this is kubectl's YAML or table, and not its JSON");
            last_words = arena_strndup(arena, at, strcspn(at, "\n"));
            at += strlen(last_words);
            continue;
        }
        autojson json_t *value = json_loadb(start, (size_t)(end - start),
                                            JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);
        if (!value && !file->host)
            return fail_at(file, text, start + error.position,
                           arena_printf(arena, "not valid JSON: %s", error.text));
        if (!value) {
            add_silent_node(file, arena_printf(arena, "not valid JSON: %s", error.text));
            at = strchrnul(start, '\n');
        } else {
            TRY(read_value(file, value));
            at = start + error.position;
        }
        file->host = NULL;
    }
    if (file->host)
        add_silent_node(file, last_words);
    return 0;
}

/* A failed `ssh NODE ... >FILE` leaves no JSON, and that node must not drop out of the report. */
static int read_file(struct fleet *fleet, const char *path, bool is_one_of_many)
{
    struct source_file file = {.fleet = fleet, .path = path};
    autobuffer struct buffer text = {0};

    TRY(text_equal(path, "-") ? fd_read_all(STDIN_FILENO, "the standard input", LIST_LIMIT, &text)
                              : file_read(path, LIST_LIMIT, &text));
    TRY(to_plain_text(path, &text));
    TRY(read_text(&file, after_byte_order_mark(buffer_text(&text))));
    if (file.found == 0 && !is_one_of_many)
        return fail(STATUS_INPUT, "%s describes no node\n" ADVICE, path);
    if (file.found == 0)
        add_silent_node(&file, buffer_text(&text));
    return 0;
}

int fleet_read(struct fleet *fleet, const struct strings *paths)
{
    list_each (path, paths) {
        autoclose int fd =
            text_equal(*path, "-") ? -1 : open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct strings names;
        if (fd < 0) {
            TRY(read_file(fleet, *path, paths->count > 1));
            continue;
        }
        TRY(directory_list(fleet->arena, fd, *path, &names));
        list_keep(name, &names, **name != '.');
        if (names.count == 0)
            return fail(STATUS_INPUT, "the directory %s is empty\n" ADVICE, *path);
        list_each (name, &names)
            TRY(read_file(fleet, path_join(fleet->arena, *path, *name), true));
    }
    return 0;
}
