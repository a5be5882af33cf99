/* The node's agent, on a scratch tree. */
#include "support.h"

#include "node/driver/driver.h"
#include "protocol/offer.h"

#define MODULES "module\ta.ko\t6.12\topen\tnvidia\nmodule\tb.ko\t6.12\tproprietary\tnvidia\n"
#define HOST (&(struct host){arena, scratch, NULL, tree_open_root(scratch)})

static void install(const char *index)
{
    scratch_write("proc/sys/kernel/osrelease", "6.12\n");
    scratch_write(NODE_DATA_DIRECTORY "/index", arena_printf(arena, "driver\t580.1\n%s", index));
    scratch_write(NODE_DATA_DIRECTORY "/gpus",
                  "1db1\t-\tproprietary\tV100\n2901\t-\topen\tB200\n1eb8\t-\tboth\tT4\n");
}

static void plug_in(const char *device)
{
    const char *const files[][2] = {
        {"vendor", "0x10de"}, {"class", "0x030200"}, {"device", device}};

    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        scratch_write(arena_printf(arena, "sys/bus/pci/devices/%s/%s", device, files[i][0]),
                      files[i][1]);
}

static int choose(struct flavor_choice *choice)
{
    struct node node;

    TRY(node_open(HOST, &node));
    return node_choose_flavor(&node, choice);
}

TEST(the_gpus_choose_one_flavor_or_none)
{
    struct flavor_choice choice = {0};

    install(MODULES);
    plug_in("0x1eb8");
    assert_ok(choose(&choice));
    assert_int_equal(choice.flavor, FLAVORS_OPEN);
    plug_in("0x1db1");
    assert_ok(choose(&choice));
    assert_int_equal(choice.flavor, FLAVORS_PROPRIETARY);
    plug_in("0x2901");
    assert_fails(choose(&choice), STATUS_TARGET, "serve all GPUs");
}

TEST(a_daemon_and_a_trait_come_back_from_the_index)
{
    const struct shipped_daemon daemon = {"helperd",
                                          "helper.service",
                                          HARDWARE_BRIDGE,
                                          DAEMON_HOLDS,
                                          "helper",
                                          "GPU helper",
                                          text_split(arena, "-c|{bin}/a b.cfg", "|"),
                                          "opt/helperd",
                                          "run/helper.socket",
                                          text_split(arena, "{share}/a.cfg|A=1", "|")};
    const char *line = daemon_lines(arena, &daemon);
    const struct node_index index =
        node_index_parse(arena, arena_printf(arena,
                                             "%s" TRAIT(TRAIT_LOADED_BY, "the OS")
                                                 TRAIT("later", "x") "later\tkind\n",
                                             line));

    assert_int_equal(index.daemons.count, 1);
    assert_string_equal(daemon_lines(arena, index.daemons.items), line);
    assert_string_equal(index.daemons.items[0].arguments.items[1], "{bin}/a b.cfg");
    assert_string_equal(index.traits.loaded_by, "the OS");
    assert_null(index.traits.firmware_directory);
}

static bool needs_first_daemon(void)
{
    struct node node;

    return node_open(HOST, &node) == 0 && node.daemons.count > 0 &&
           node.daemons.items[0].start == DAEMON_HOLDS &&
           daemon_is_needed(&node, node.daemons.items);
}

static void plug_in_switch(void)
{
    plug_in("0x22a3");
    scratch_write("sys/bus/pci/devices/0x22a3/class", "0x068000");
}

TEST(a_daemon_is_needed_only_where_it_is_shipped_and_has_its_hardware)
{
    static const char daemon[] =
        "daemon\thelperd\thelper.service\tnvswitch\tholds\thelper\thelper\n";

    install(arena_printf(arena, "%stool\tusr/bin/helperd\n", daemon));
    plug_in("0x2330");
    assert_false(needs_first_daemon());
    plug_in_switch();
    assert_true(needs_first_daemon());
    install(daemon);
    assert_false(needs_first_daemon());
}

TEST(the_fabric_manager_of_a_version_1_index_holds_kubelet)
{
    install("format\tsysext\ntool\tusr/bin/nv-fabricmanager\n");
    plug_in("0x2330");
    plug_in_switch();
    assert_true(needs_first_daemon());
}

TEST(a_label_is_one_that_kubernetes_takes)
{
    assert_string_equal(label_value(arena, "NVIDIA H100 (80GB) "), "NVIDIA-H100-80GB");
    assert_string_equal(label_value(arena, "--"), "unknown");
    assert_int_equal(strlen(label_value(arena, arena_printf(arena, "%0100d", 1))), 63);
}

TEST(an_offer_abridges_its_gpus_and_gives_them_back)
{
    const char *text = offer_render(
        arena,
        &(struct offer){.version = "580.1",
                        .kernel = "6.12",
                        .flavors = FLAVORS_BOTH,
                        .source = "a",
                        .gpu_table = "1eb8\t-\tboth\tT4\n2901\t-\topen\tB200\n1e30\t-"
                                     "\tboth\tRTX\n1eb9\t-\tboth\tT4\n20b0\t-\tboth\tA100\n"});
    struct offer offer;

    assert_string_equal(text, "580.1/6.12/both/-/a/-/-/both:1e30.b8.9.20b0_open:2901");
    assert_true(offer_parse(arena, text, &offer));
    assert_string_equal(
        offer.gpu_table,
        "1e30\t-\tboth\t10de:1e30\n1eb8\t-\tboth\t10de:1eb8\n1eb9\t-\tboth\t10de:1eb9\n"
        "20b0\t-\tboth\t10de:20b0\n2901\t-\topen\t10de:2901\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(the_gpus_choose_one_flavor_or_none),
        UNIT(a_daemon_and_a_trait_come_back_from_the_index),
        UNIT(a_daemon_is_needed_only_where_it_is_shipped_and_has_its_hardware),
        UNIT(the_fabric_manager_of_a_version_1_index_holds_kubelet),
        UNIT(a_label_is_one_that_kubernetes_takes),
        UNIT(an_offer_abridges_its_gpus_and_gives_them_back),
    };

    return cmocka_run_group_tests_name("agent", tests, NULL, NULL);
}
