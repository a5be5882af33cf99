#include "cli/options.h"

#include <stdio.h>

#include "lock/lock.h"
#include "sandbox/sandbox.h"

const struct option_spec option_specs[OPTION_COUNT] = {
    [OPT_KERNEL] = {"kernel", 0, "K", IS_LIST, NULL,
                    "series (6.12), version (6.12.107) or `uname -r`; repeatable"},
    [OPT_DRIVER] = {"driver", 0, "D", 0, NULL, "version, its prefix, lts, production or latest"},
    [OPT_REQUIRE_SUPPORTED] = {"require-supported", 0, NULL, 0, NULL,
                               "refuse an ended or vulnerable driver"},
    [OPT_RUNFILE] = {"runfile", 0, "FILE", IS_PATH, NULL, "a local runfile, in place of --driver"},
    [OPT_KERNEL_TREE] = {"kernel-tree", 0, "DIR", IS_PATH, NULL,
                         "a built kernel's folder, in place of --kernel"},
    [OPT_TOOLCHAIN] = {"toolchain", 0, "DIR", IS_PATH, NULL,
                       "the tree's compiler (default: one to match)"},
    [OPT_FROM_ROOT] = {"from-root", 0, "DIR", IS_PATH, NULL,
                       "build for the system installed there, such as /"},
    [OPT_OS] = {"os", 0, "ID[:VERSION]", 0, NULL, "such as debian:13 (default: by the kernel)"},
    [OPT_KERNEL_FLAVOR] = {"kernel-flavor", 0, "F", 0, NULL, "such as cloud (default: general)"},
    [OPT_ARCH] = {"arch", 0, "A", 0, NULL, "x86_64 or aarch64 (default: by kernel, GPU or host)"},
    [OPT_MODULES] = {"modules", 0, "M", 0, MODULES_CHOICES,
                     "open, proprietary or both (default: open, if it exists)"},
    [OPT_GPU] = {"gpu", 0, "G", IS_LIST, NULL,
                 "a model, PCI id or instance type to serve; repeatable"},
    [OPT_PROFILE] = {"profile", 0, "P", 0, PROFILE_CHOICES,
                     "compute (default), or full, which adds graphics"},
    [OPT_FORMAT] = {"format", 0, "F", IS_LIST, NULL, "{} (default: by the OS); repeatable"},
    [OPT_VERITY] = {"verity", 0, NULL, 0, NULL, "put the sysext under signed dm-verity"},
    [OPT_PACKAGE_REVISION] = {"package-revision", 0, "N", IS_NUMBER, NULL,
                              "raise it to replace published packages (default: 1)"},
    [OPT_PATCH] = {"patch", 0, "[FLAVOR:]FILE", IS_LIST | IS_PATH, NULL,
                   "a unified diff, or a folder of them; repeatable"},
    [OPT_WITH] = {"with", 0, "NAME", IS_LIST, NULL, "{} (by --gpu); repeatable"},
    [OPT_FABRIC_MANAGER] = {"fabric-manager", 0, NULL, 0, NULL,
                            "the same as --with fabric-manager"},
    [OPT_EXTRA_MODULE] = {"extra-module", 0, "DIR", IS_LIST | IS_PATH, NULL,
                          "another module's source, to build and load too; repeatable"},
    [OPT_SYMVERS] = {"symvers", 0, "FILE", IS_PATH, NULL,
                     "an OFED stack's Module.symvers, for nvidia-peermem"},
    [OPT_SET] = {"set", 0, "KEY=VALUE", IS_LIST | IS_MERGED, NULL,
                 "a node setting's default; repeatable"},
    [OPT_STOCK_BUILD] = {"stock-build", 0, NULL, 0, NULL,
                         "use NVIDIA's own build, with no acceleration"},
    [OPT_BTF] = {"btf", 0, NULL, 0, NULL, "give the modules BTF, for BPF tools"},
    [OPT_DEBUG_SYMBOLS] = {"debug-symbols", 0, NULL, 0, NULL, "leave DWARF in the modules"},
    [OPT_REBUILD] = {"rebuild", 0, NULL, 0, NULL, "compile, even if the cache has the modules"},
    [OPT_KEEP_WORK] = {"keep-work", 0, NULL, 0, NULL,
                       "compile, and leave the buildroot until the next run"},
    [OPT_LOCK] = {"lock", 0, "FILE", IS_PATH, NULL, "use exactly this lock"},
    [OPT_WRITE_LOCK] = {"write-lock", 0, "FILE", IS_PATH, NULL,
                        "write the lock here, and do no more"},
    [OPT_KEY] = {"key", 0, "FILE", IS_PATH, NULL,
                 "the private key, or a pkcs11: URI (default: one made once)"},
    [OPT_CERT] = {"cert", 0, "FILE", IS_PATH, NULL, "the signing certificate"},
    [OPT_PASSPHRASE_FILE] = {"passphrase-file", 0, "FILE", IS_PATH, NULL,
                             "holds the key's passphrase or PIN (or set NVBUILD_PASSPHRASE)"},
    [OPT_NO_SIGN] = {"no-sign", 0, NULL, 0, NULL, "leave the modules and the manifest unsigned"},
    [OPT_SIGN] = {"sign", 0, NULL, 0, NULL, "push a signature, the provenance and the SBOM too"},
    [OPT_BUILDER_ID] = {"builder-id", 0, "URI", 0, NULL, "names your pipeline in the provenance"},
    [OPT_REQUIRE_EVIDENCE] = {"require-evidence", 0, NULL, 0, NULL,
                              "refuse what was not pushed with --sign"},
    [OPT_DIGEST] = {"digest", 0, "SHA256", 0, NULL, "the hash that the artifact must have"},
    [OPT_NAME] = {"name", 0, "TEXT", 0, NULL, "the certificate's common name"},
    [OPT_OUTPUT] = {"output", 'o', "DIR", IS_PATH, NULL, "where to write (a build's default: out)"},
    [OPT_JOBS] = {"jobs", 'j', "N", IS_NUMBER, NULL,
                  "parallel compiles (default: by CPUs and memory)"},
    [OPT_SANDBOX] = {"sandbox", 0, "S", 0, SANDBOX_KINDS, "auto (default), bubblewrap or chroot"},
    [OPT_LOG] = {"log", 0, "FILE", IS_PATH, NULL,
                 "the compile or console log (default: in the cache)"},
    [OPT_ROOT] = {"root", 0, "DIR", IS_PATH, NULL, "the root file system; / is the running host"},
    [OPT_HOLD_KERNEL] = {"hold-kernel", 0, NULL, 0, NULL,
                         "keep the package manager from changing the kernel"},
    [OPT_FORCE] = {"force", 0, NULL, FLAG_ONLY, NULL,
                   "replace what another key signed, or is still needed"},
    [OPT_GPUS] = {"gpus", 0, "N", IS_NUMBER, NULL, "stand-in GPUs, 0 to 8 (default: 2)"},
    [OPT_JUNIT] = {"junit", 0, "FILE", IS_PATH, NULL, "write the results as JUnit XML"},
    [OPT_TIMEOUT] = {"timeout", 0, "SECONDS", IS_NUMBER, NULL, "for each boot (default: 600)"},
    [OPT_NO_KVM] = {"no-kvm", 0, NULL, 0, NULL, "emulate, even where KVM is usable"},
    [OPT_SCRIPT] = {"script", 0, "FILE", IS_PATH, NULL,
                    "a shell script with more checks to run in the VM"},
    [OPT_BARE] = {"bare", 0, NULL, 0, NULL, "boot a sysext without the units that install adds"},
    [OPT_ALLOW_SKIP] = {"allow-skip", 0, NULL, 0, NULL, "report what cannot be booted as skipped"},
    [OPT_PLAIN_HTTP] = {"plain-http", 0, NULL, 0, NULL, "talk to the registry without TLS"},
    [OPT_URL] = {"url", 0, "URL", 0, NULL, "where nodes will download the artifact"},
    [OPT_AS] = {"as", 0, "KIND", 0, "cloud-init ignition", "cloud-init or ignition"},
    [OPT_SHARD] = {"shard", 0, "I/N", 0, NULL, "take the Ith of N parts of the targets, from 1"},
    [OPT_DRY_RUN] = {"dry-run", 0, NULL, 0, NULL, "say what would be done, and change nothing"},
    [OPT_PUSH] = {"push", 0, "REF", 0, NULL, "push to this repository, and skip what it has"},
    [OPT_RECIPES] = {"recipes", 0, "DIR", IS_LIST | IS_PATH, NULL,
                     "recipes that go before the built-in ones; repeatable"},
    [OPT_MIRROR] = {"mirror", 0, "NAME=URL", IS_LIST | IS_MERGED, NULL,
                    "another address for a mirror, or `off`; repeatable"},
    [OPT_MIRROR_CERT] = {"mirror-cert", 0, "NAME=FILE", IS_LIST | IS_MERGED | IS_PATH, NULL,
                         "a TLS client certificate for a mirror; repeatable"},
    [OPT_MIRROR_KEY] = {"mirror-key", 0, "NAME=FILE", IS_LIST | IS_MERGED | IS_PATH, NULL,
                        "its key (default: beside it, or in it); repeatable"},
    [OPT_MIRROR_CA] = {"mirror-ca", 0, "NAME=FILE", IS_LIST | IS_MERGED | IS_PATH, NULL,
                       "the certificate of a mirror's own CA; repeatable"},
    [OPT_KEYRING] = {"keyring", 0, "FILE", IS_LIST | IS_PATH, NULL,
                     "another keyring to find the recipe's keys in; repeatable"},
    [OPT_ALLOW_EXPIRED] = {"allow-expired", 0, NULL, 0, NULL,
                           "accept an index past its Valid-Until"},
    [OPT_OFFLINE] = {"offline", 0, NULL, 0, NULL, "use no network"},
    [OPT_REFRESH] = {"refresh", 0, NULL, 0, NULL, "read NVIDIA's current releases and advisories"},
    [OPT_RETRIES] = {"retries", 0, "N", IS_NUMBER, NULL, "retries of a download (default: 4)"},
    [OPT_STALL_TIMEOUT] = {"stall-timeout", 0, "SECONDS", IS_NUMBER, NULL,
                           "retry a download that stands still this long (default: 30)"},
    [OPT_CACHE] = {"cache", 0, "DIR", IS_PATH, NULL, "default: $XDG_CACHE_HOME/nvbuild"},
    [OPT_OLDER_THAN] = {"older-than", 0, "DAYS", IS_NUMBER, NULL,
                        "prune only what was unused this long (default: all)"},
    [OPT_CONFIG] = {"config", 0, "FILE", IS_PATH, NULL, "a YAML file of these options"},
    [OPT_JSON] = {"json", 0, NULL, 0, NULL, "print one JSON object on stdout"},
    [OPT_HELP] = {"help", 'h', NULL, FLAG_ONLY, NULL, "show this help"},
};

const char *option_choices(struct arena *arena, const struct option_spec *spec)
{
    if (spec == &option_specs[OPT_WITH])
        return arena_printf(arena, "%s " COMPONENTS_AUTO, component_choices(arena));
    return spec == &option_specs[OPT_FORMAT] ? format_choices(arena) : spec->choices;
}

const char *option_help(struct arena *arena, const struct option_spec *spec)
{
    const char *choices = option_choices(arena, spec);

    return choices ? text_replace(arena, spec->help, "{}", text_replace(arena, choices, " ", ", "))
                   : spec->help;
}

void options_print(struct arena *arena, const char *names)
{
    for (const struct option_spec *spec = option_specs; spec < option_specs + OPTION_COUNT;
         spec++) {
        const char letter[] = {'-', spec->letter, ',', '\0'};
        char usage[64];
        if (!word_in(spec->name, names))
            continue;
        snprintf(usage, sizeof(usage), "--%s %s", spec->name, spec->argument ? spec->argument : "");
        printf("  %-3s %-24s %s\n", spec->letter ? letter : "", usage, option_help(arena, spec));
    }
}
