/* Every option: its id, and the members of its struct option_spec. */
OPTION(KERNEL, "kernel", 0, "K", IS_LIST, NULL,
       "the kernel: a series (6.12), a version (6.12.107), what `uname -r` prints, or "
       "latest; repeatable")
OPTION(DRIVER, "driver", 0, "D", 0, NULL,
       "the driver: a version, a branch (580), lts, production or latest")
OPTION(REQUIRE_SUPPORTED, "require-supported", 0, NULL, 0, NULL,
       "refuse a driver that is past its end of life or has a known vulnerability")
OPTION(RUNFILE, "runfile", 0, "FILE", IS_PATH, NULL,
       "a local copy of NVIDIA's .run installer, in place of --driver")
OPTION(KERNEL_TREE, "kernel-tree", 0, "DIR", IS_PATH, NULL,
       "the directory of a kernel that you built, in place of --kernel")
OPTION(TOOLCHAIN, "toolchain", 0, "DIR", IS_PATH, NULL,
       "the compiler for --kernel-tree (default: Debian's of the same version)")
OPTION(FROM_ROOT, "from-root", 0, "DIR", IS_PATH, NULL,
       "build for the system installed there, such as /")
OPTION(OS, "os", 0, "ID[:VERSION]", 0, NULL,
       "the nodes' OS, such as debian:13 (default: guessed from the kernel)")
OPTION(KERNEL_FLAVOR, "kernel-flavor", 0, "F", 0, NULL,
       "the kernel's variant, such as cloud (default: the OS's general one)")
OPTION(ARCH, "arch", 0, "A", 0, NULL,
       "x86_64 or aarch64 (default: that of the kernel, the GPU or this host)")
OPTION(MODULES, "modules", 0, "M", 0, MODULES_CHOICES,
       "open, proprietary or both (default: open, if it exists)")
OPTION(GPU, "gpu", 0, "G", IS_LIST, NULL,
       "a GPU model, PCI id or instance type: to support, repeatable; or to simulate")
OPTION(PROFILE, "profile", 0, "P", 0, PROFILE_CHOICES,
       "compute (default), or full, which adds graphics")
OPTION(FORMAT, "format", 0, "F", IS_LIST, NULL, "{} (default: the OS's usual one); repeatable")
OPTION(VERITY, "verity", 0, NULL, 0, NULL, "protect the sysext with signed dm-verity")
OPTION(PACKAGE_REVISION, "package-revision", 0, "N", IS_NUMBER, NULL,
       "a number that orders metapackages before their time does (default: 1)")
OPTION(PATCH, "patch", 0, "[FLAVOR:]FILE", IS_LIST | IS_PATH, NULL,
       "a unified diff, or a directory of them; repeatable")
OPTION(WITH, "with", 0, "NAME", IS_LIST, NULL,
       "{} (components to add; auto adds those that each --gpu needs); repeatable")
OPTION(FABRIC_MANAGER, "fabric-manager", 0, NULL, 0, NULL, "the same as --with fabric-manager")
OPTION(EXTRA_MODULE, "extra-module", 0, "DIR", IS_LIST | IS_PATH, NULL,
       "another module's source, to build and load too; repeatable")
OPTION(SYMVERS, "symvers", 0, "FILE", IS_PATH, NULL,
       "an OFED stack's Module.symvers, for nvidia-peermem")
OPTION(SET, "set", 0, "KEY=VALUE", IS_LIST | IS_MERGED, NULL,
       "the default of a setting in the nodes' node.conf; repeatable")
OPTION(STOCK_BUILD, "stock-build", 0, NULL, 0, NULL, "use NVIDIA's own build, with no acceleration")
OPTION(BTF, "btf", 0, NULL, 0, NULL, "give the modules BTF, for BPF tools")
OPTION(DEBUG_SYMBOLS, "debug-symbols", 0, NULL, 0, NULL, "leave DWARF in the modules")
OPTION(REBUILD, "rebuild", 0, NULL, 0, NULL, "compile, even if the cache has the modules")
OPTION(KEEP_WORK, "keep-work", 0, NULL, 0, NULL,
       "compile, and leave the buildroot until the next run")
OPTION(LOCK, "lock", 0, "FILE", IS_PATH, NULL, "use exactly this lock")
OPTION(WRITE_LOCK, "write-lock", 0, "FILE", IS_PATH, NULL, "write the lock here, and do no more")
OPTION(KEY, "key", 0, "FILE", IS_PATH | NEVER_EMPTY, NULL,
       "the private key, or a pkcs11: URI (default: a key that nvbuild makes and keeps)")
OPTION(CERT, "cert", 0, "FILE", IS_PATH | NEVER_EMPTY, NULL, "the signing certificate")
OPTION(PASSPHRASE_FILE, "passphrase-file", 0, "FILE", IS_PATH, NULL,
       "a file with the key's passphrase or PIN (or set NVBUILD_PASSPHRASE)")
OPTION(NO_SIGN, "no-sign", 0, NULL, 0, NULL, "leave the modules and the manifest unsigned")
OPTION(SIGN, "sign", 0, NULL, 0, NULL, "push a signature, the provenance and the SBOM too")
OPTION(BUILDER_ID, "builder-id", 0, "URI", 0, NULL, "your pipeline's name in the provenance")
OPTION(REQUIRE_EVIDENCE, "require-evidence", 0, NULL, 0, NULL,
       "refuse what was not pushed with --sign")
OPTION(DIGEST, "digest", 0, "SHA256", 0, NULL, "the hash that the artifact must have")
OPTION(NAME, "name", 0, "TEXT", 0, NULL, "the certificate's common name")
OPTION(OUTPUT, "output", 'o', "DIR", IS_PATH, NULL, "where to write (a build's default: out)")
OPTION(JOBS, "jobs", 'j', "N", IS_NUMBER, NULL, "parallel compiles (default: by CPUs and memory)")
OPTION(SANDBOX, "sandbox", 0, "S", 0, SANDBOX_KINDS, "auto (default), bubblewrap or chroot")
OPTION(LOG, "log", 0, "FILE", IS_PATH, NULL, "the compile or console log (default: in the cache)")
OPTION(ROOT, "root", 0, "DIR", IS_PATH, NULL, "the root file system; / is the running host")
OPTION(HOLD_KERNEL, "hold-kernel", 0, NULL, 0, NULL,
       "keep back a kernel that has no driver, as every install does")
OPTION(FORCE, "force", 0, NULL, FLAG_ONLY, NULL,
       "go ahead although a signed driver or image, or a kernel's only driver, is replaced")
OPTION(REPLACE, "replace", 0, NULL, FLAG_ONLY, NULL,
       "take over from DKMS, a runfile or a distribution's packages")
OPTION(GPUS, "gpus", 0, "N", IS_NUMBER, NULL,
       "simulated GPUs, 0 to 8 (default: the artifact's gpus=, or 2)")
OPTION(JUNIT, "junit", 0, "FILE", IS_PATH, NULL, "write the results as JUnit XML")
OPTION(TIMEOUT, "timeout", 0, "SECONDS", IS_NUMBER, NULL,
       "the time limit for each boot (default: 600)")
OPTION(NO_KVM, "no-kvm", 0, NULL, 0, NULL, "emulate, even where KVM is usable")
OPTION(SCRIPT, "script", 0, "FILE", IS_PATH, NULL,
       "a shell script with more checks to run in the VM")
OPTION(BARE, "bare", 0, NULL, 0, NULL, "boot a sysext without the units that install adds")
OPTION(ALLOW_SKIP, "allow-skip", 0, NULL, 0, NULL, "report what cannot be booted as skipped")
OPTION(PLAIN_HTTP, "plain-http", 0, NULL, 0, NULL, "talk to the registry without TLS")
OPTION(URL, "url", 0, "URL", 0, NULL, "where nodes will reach the artifact, or the repository")
OPTION(AS, "as", 0, "KIND", 0, "cloud-init ignition text markdown html kernels",
       "user data for cloud-init or ignition; a report as text, markdown, html or kernels")
OPTION(MATRIX, "matrix", 0, "FILE", IS_PATH, NULL, "a matrix that says what the nodes should run")
OPTION(SHARD, "shard", 0, "I/N", 0, NULL, "take the Ith of N parts of the targets, from 1")
OPTION(DRY_RUN, "dry-run", 0, NULL, 0, NULL, "say what would be done, and change nothing")
OPTION(PUSH, "push", 0, "REF", 0, NULL, "push to this repository, and skip what it has")
OPTION(PUBLISH, "publish", 0, "DIR", IS_PATH, NULL,
       "publish packages to this repository, and skip what it has")
OPTION(GPG_KEY, "gpg-key", 0, "ID", 0, NULL,
       "the OpenPGP key, in gpg's keyring, that signs the repository")
OPTION(KEEP, "keep", 0, "N", IS_NUMBER, NULL,
       "how many builds of each metapackage a repository keeps (default: all)")
OPTION(SUMMARY, "summary", 0, "FILE", IS_PATH, NULL, "write the result as Markdown")
OPTION(RECIPES, "recipes", 0, "DIR", IS_LIST | IS_PATH, NULL,
       "your own recipes, which override the built-in ones; repeatable")
OPTION(MIRROR, "mirror", 0, "NAME=URL", IS_LIST | IS_MERGED, NULL,
       "another address for a mirror, or `off`; repeatable")
OPTION(MIRROR_CERT, "mirror-cert", 0, "NAME=FILE", IS_LIST | IS_MERGED | IS_PATH, NULL,
       "a TLS client certificate for a mirror; repeatable")
OPTION(MIRROR_KEY, "mirror-key", 0, "NAME=FILE", IS_LIST | IS_MERGED | IS_PATH, NULL,
       "that certificate's key (default: NAME-key.pem beside it, or the same file); repeatable")
OPTION(MIRROR_CA, "mirror-ca", 0, "NAME=FILE", IS_LIST | IS_MERGED | IS_PATH, NULL,
       "the certificate of a mirror's own CA; repeatable")
OPTION(KEYRING, "keyring", 0, "FILE", IS_LIST | IS_PATH, NULL,
       "another keyring with the archive's signing keys; repeatable")
OPTION(ALLOW_EXPIRED, "allow-expired", 0, NULL, 0, NULL, "accept a package index that has expired")
OPTION(OFFLINE, "offline", 0, NULL, 0, NULL, "use no network")
OPTION(REFRESH, "refresh", 0, NULL, 0, NULL, "read NVIDIA's current releases and advisories")
OPTION(RETRIES, "retries", 0, "N", IS_NUMBER, NULL, "retries of a download (default: 4)")
OPTION(STALL_TIMEOUT, "stall-timeout", 0, "SECONDS", IS_NUMBER, NULL,
       "retry a download that stands still this long (default: 30)")
OPTION(CACHE, "cache", 0, "DIR", IS_PATH, NULL,
       "where downloads are kept (default: ~/.cache/nvbuild)")
OPTION(OLDER_THAN, "older-than", 0, "DAYS", IS_NUMBER, NULL,
       "prune only what was unused this long (default: all)")
OPTION(ALL, "all", 0, NULL, 0, NULL, "show every row, and not only the newest or the notable")
OPTION(CONFIG, "config", 0, "FILE", IS_PATH, NULL, "a YAML file of these options")
OPTION(JSON, "json", 0, NULL, 0, NULL, "print one JSON object on stdout")
OPTION(HELP, "help", 'h', NULL, FLAG_ONLY, NULL, "show this help")
