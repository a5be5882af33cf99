/* What the shipped recipes make of `uname -r` on real machines. */
#include "support.h"

#include "resolve/target.h"

static int choose(const char *kernel, const char *os, struct target *ret)
{
    struct recipes *recipes = arena_alloc(arena, sizeof(*recipes));
    struct resolver resolver = {.arena = arena, .recipes = recipes};
    struct request request = {.kernels = text_split(arena, kernel, " "), .os = os};

    *ret = (struct target){.arch = arch_host()};
    assert_ok(recipes_load(arena, &(struct strings){0}, recipes));
    TRY(kernel_name_arch(recipes, &request.kernels, &request.arch));
    return target_choose(&resolver, &request, ret);
}

TEST(a_release_gives_its_system_flavor_and_architecture)
{
    /* "-" stands for the first flavor, and for the host's architecture. */
    static const char *const cases[][2] = {
        {"6.1.0-18-cloud-arm64", "Debian 12, cloud, aarch64"},
        {"6.12.122+deb13-amd64", "Debian 13, general, x86_64"},
        {"6.12.122+deb13-rt-amd64", "Debian 13, rt, x86_64"},
        {"6.12.122+deb13-arm64-16k", "Debian 13, 16k, aarch64"},
        {"5.15.0-1051-azure", "Ubuntu 22.04, azure, -"},
        {"5.15.0-1089-azure-fde", "Ubuntu 22.04, azure-fde, -"},
        {"6.14.0-1007-azure-nvidia", "Ubuntu 24.04, azure-nvidia, -"},
        {"6.8.0-52-generic", "Ubuntu 24.04, generic, -"},
        {"6.8.0-1026-gke-64k", "Ubuntu 24.04, gke-64k, aarch64"},
        {"6.11.0-1016-nvidia-64k", "Ubuntu 24.04, nvidia-64k, aarch64"},
        {"5.14.0-70.13.1.el9_0.x86_64", "Rocky Linux 9, -, x86_64"},
        {"5.14.0-427.13.1.el9_4.aarch64+64k", "Rocky Linux 9, 64k, aarch64"},
        {"6.12.0-116.el10.aarch64", "CentOS Stream 10, -, aarch64"},
        {"6.1.141-165.249.amzn2023.aarch64", "Amazon Linux 2023, -, aarch64"},
        {"6.17.1-300.fc43.x86_64", "Fedora 43, -, x86_64"},
        {"6.6.92.2-2.azl3", "Azure Linux 3.0, -, -"},
        {"6.1.96-flatcar", "Flatcar, -, -"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct target target;
        assert_ok(choose(cases[i][0], NULL, &target));
        const char *flavor = kernel_name_flavor(arena, &target, cases[i][0]);
        const bool of_host = ends_with(cases[i][1], "-") && target.arch == arch_host();
        assert_string_equal(arena_printf(arena, "%s, %s, %s", target_name(arena, &target),
                                         flavor ? flavor : "-", of_host ? "-" : target.arch->name),
                            cases[i][1]);
    }
}

TEST(a_kernel_with_no_recipe_is_named_for_what_it_is)
{
    static const char *const cases[][2] = {
        {"5.3.18-59.24-default", "SUSE"},
        {"6.4.0-150600.8.5-azure", "SUSE"},
        {"6.12.0-160000.5-default", "SUSE"},
        {"5.15.0-103.114.4.el8uek.x86_64", "Oracle Linux"},
        {"6.12.0-100.28.2.el10uek.x86_64", "Oracle Linux"},
        {"6.8.12-4-pve", "Proxmox"},
        {"4.18.0-553.el8_10.x86_64", "Enterprise Linux 8"},
        {"4.18.0-305.el8.x86_64", "Enterprise Linux 8"},
        {"3.10.0-1160.102.1.el7.x86_64", "Enterprise Linux 8 or older"},
        {"5.14.0-427.13.1.el9_4.x86_64+rt", "real-time"},
        {"6.12.1-1.el9.elrepo.x86_64", "ELRepo"},
        {"6.12.0-55.9.1.el10_0.x86_64_v2", "x86-64-v2"},
        {"6.1.85+", "Container-Optimized OS"},
        {"6.6.87.2-microsoft-standard-WSL2", "Windows driver"},
        {"6.2.1-arch1-1", "Arch Linux"},
        {"7.3.4-1-cachyos", "Arch Linux"},
        {"5.10.75-79.358.amzn2.x86_64", "Amazon Linux older"},
        {"5.10.75-82.359.amzn2022.x86_64", "Amazon Linux older"},
        {"5.15.138.1-4.cm2", "Mariner"},
        {"5.10.134-16.1.al8.x86_64", "Alibaba"},
        {"6.1.10-11.ph5", "Photon"},
        {"6.12.20-amd64-desktop-rolling", "Deepin"},
        {"7.2.15+kali-amd64", "Kali"},
        {"6.14.10-orbstack-00291-g1b252bd3edea", "OrbStack"},
        {"5.15.5-76051505-generic", "Pop!_OS"},
        {"5.10.17-v7l+", "Raspberry Pi"},
        {"5.15.148-tegra", "Jetson"},
        {"6.5.0-1-powerpc64le", "neither x86_64 nor aarch64"},
        {"6.8.0-31-lowlatency", "flavor of Ubuntu"},
        {"5.15.0-1051-aws-fips", "flavor of Ubuntu"},
        {"5.4.0-1060-aws", "another release of Ubuntu"},
        {"6.7.7-200.fc39.aarch64", "another release of Fedora"},
        {"5.10.0-28-cloud-amd64", "Debian 11"},
        {"6.16.12+deb14+1-amd64", "Debian testing"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct target target;
        assert_fails(choose(cases[i][0], NULL, &target), STATUS_TARGET, cases[i][1]);
    }
}

TEST(an_os_that_is_named_may_have_kernels_that_its_patterns_lack)
{
    struct target target;

    assert_ok(choose("6.20.0-5-generic", "ubuntu:24.04", &target));
    assert_fails(choose("6.8.12-4-pve", "debian:12", &target), STATUS_TARGET, "Proxmox");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(a_release_gives_its_system_flavor_and_architecture),
        UNIT(a_kernel_with_no_recipe_is_named_for_what_it_is),
        UNIT(an_os_that_is_named_may_have_kernels_that_its_patterns_lack),
    };

    return cmocka_run_group_tests_name("kernel names", tests, NULL, NULL);
}
