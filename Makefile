PREFIX ?= /usr/local
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE
LDFLAGS ?= -pie -Wl,-z,relro,-z,now
PKG_CONFIG ?= pkg-config
ZSH_FOLDER ?= site-functions
CLANG ?= clang
FUZZ_SECONDS ?= 600

VERSION := $(shell cut -s -d'"' -f2 src/base/release.h)

LIBRARIES := blkid com_err ext2fs jansson libarchive libcrypto libcurl libdeflate libelf libkmod liblzma libsolv \
             libsolvext libseccomp libsquashfs1 libzstd yaml-0.1 zlib
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -Isrc
WARNINGS := -Wall -Wextra $(if $(CI),-Werror)
STRICT := -Wconversion -Wsign-conversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
          -Wold-style-definition -Wcast-qual -Wwrite-strings -Wformat=2 -Wvla -Wundef
SANITIZERS := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
INCLUDES = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
LINK = $(shell $(PKG_CONFIG) --libs $(LIBRARIES))

# The agent links these statically. Where the host lacks them, build.sh unpacks Debian's below $(STATIC).
STATIC ?= build/static
AGENT_LINK := -ljansson -lhogweed -lnettle -lgmp -llzma
static_flags = $(foreach top,$(wildcard $(STATIC)/$(1)/usr),-isystem $(top)/include \
                   -isystem $(top)/include/$(1)-linux-gnu -L$(top)/lib/$(1)-linux-gnu)

# The agent is also built for the other architecture, if there are a compiler and libraries for that.
CROSS_MACHINE := $(if $(filter aarch64,$(shell uname -m)),x86_64,aarch64)
CROSS_CC ?= $(CROSS_MACHINE)-linux-gnu-gcc
cross_has = $(filter /%,$(shell $(CROSS_CC) -print-file-name=$(1) 2>/dev/null))
HAS_CROSS := $(and $(call cross_has,libc.a),$(wildcard $(STATIC)/$(CROSS_MACHINE))$(call cross_has,libhogweed.a))
AGENTS := build/nvbuild-node $(if $(HAS_CROSS),build/nvbuild-node-cross)
NVMLS := build/nvml.so $(if $(HAS_CROSS),build/nvml-cross.so)

SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c))
EMBEDDED := $(sort $(shell find recipes systemd-units builder/bootstrap builder/compile builder/formats builder/image \
                                builder/report builder/vm ! -type d)) \
            $(AGENTS) $(NVMLS) build/nvbuild-cc build/pages.so build/packing.sha256
GENERATED := embedded formats distros
TOOL_SOURCES := $(filter-out src/node/% src/nvml/% src/wrapper/%,$(SOURCES))
OBJECTS := $(patsubst %.c,%.o,$(TOOL_SOURCES)) $(GENERATED:%=generated/%.o)
NODE_SOURCES := $(filter src/base/% src/protocol/% src/installer/% src/node/%,$(SOURCES)) \
                src/document/json.c src/document/value.c
CC_SOURCES := $(wildcard src/base/*.c src/wrapper/*.c)
UNIT_TESTS := $(patsubst %.c,build/sanitized/%,$(sort $(wildcard tests/unit/test_*.c)))
TEST_SOURCES := $(sort $(wildcard tests/unit/*.c tests/tools/*.c tests/fuzz/*.c))
C_FILES := $(SOURCES) $(TEST_SOURCES) $(wildcard src/*/*.h src/*/*/*.h tests/*/*.h tests/fixtures/*/*.[ch] \
                                                  builder/*/*.c)
PAGES := $(wildcard *.md docs/*.md)
SCRIPT_FOLDERS := builder ci completions fleet scripts tests
SHELL_FILES := build.sh .ci/run systemd-units/nvbuild/slurm-health $(shell find $(SCRIPT_FOLDERS) -name '*.sh' -o -name '*.bash' -o -name '*.bats')
PYTHON_FILES := $(shell find $(SCRIPT_FOLDERS) -name '*.py')

.PHONY: all install dist deb release clean format lint test test-unit test-cli test-real test-full coverage fuzz bench \
        lint-deep list-long-checks
.DELETE_ON_ERROR:
.SECONDARY:

all: build/nvbuild build/nvbuild.1

build/nvbuild: $(addprefix build/objects/,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

# It lands in artifacts, so neither the user's flags nor the checkout's path may shape it.
build/nvbuild-node-cross build/nvml-cross.so: override CC = $(CROSS_CC)
DNF_PLUGIN := builder/node/dnf-plugin.py
$(addsuffix /src/installer/guard_dnf.o,build/objects build/sanitized build/fuzz): $(DNF_PLUGIN)
BRANCH_ENDS := build/generated/branch-ends
$(addsuffix /src/node/report/metrics.o,build/sanitized build/fuzz): $(BRANCH_ENDS)
build/nvbuild-node: AGENT_FLAGS = $(call static_flags,$(shell uname -m))
build/nvbuild-node-cross: AGENT_FLAGS = $(call static_flags,$(CROSS_MACHINE))
$(AGENTS): $(NODE_SOURCES) $(wildcard src/base/*.h src/protocol/*.h src/document/*.h src/installer/*.h src/node/*.h \
                                      src/node/*/*.h) $(DNF_PLUGIN) $(BRANCH_ENDS)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -Os -D_FORTIFY_SOURCE=2 -fstack-protector-strong -static -s \
	    -ffunction-sections -Wl,--gc-sections $(AGENT_FLAGS) -o $@ $(NODE_SOURCES) $(AGENT_LINK)

$(BRANCH_ENDS): recipes/drivers.yaml
	@mkdir -p $(@D)
	sed -n 's/^  \([0-9]*\): {.*end_of_life: \([0-9-]*\).*/\1 \2/p' $< >$@

# It runs in guests. With no C library linked and no GNU names, any release of glibc has its symbols.
$(NVMLS): $(wildcard src/nvml/*.[ch]) src/protocol/boards.c src/protocol/boards.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -Isrc $(WARNINGS) -Os -U_FORTIFY_SOURCE -fno-stack-protector -fPIC -fvisibility=hidden -shared \
	    -nostdlib -s -Wl,-Bsymbolic,-soname,libnvidia-ml.so.1 -o $@ $(filter %.c,$^) -lgcc

# It runs in buildroots, whose C library may be any.
build/nvbuild-cc: $(CC_SOURCES) $(wildcard src/base/*.h src/protocol/wrapper.h src/wrapper/*.h)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -D_FORTIFY_SOURCE=2 -fstack-protector-strong -static -s \
	    -ffunction-sections -Wl,--gc-sections -o $@ $(CC_SOURCES)

build/pages.so: src/wrapper/preload/pages.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fno-stack-protector -fPIC -shared -nostdlib -s -o $@ $<

# A change of these may change what an artifact holds, so it is a part of every id.
build/packing.sha256: $(sort $(wildcard src/pack/*.c src/format/*.c src/component/*.c)) src/artifact/profile.c
	@mkdir -p $(@D)
	cat $^ | sha256sum >$@

build/generated/embedded.c: scripts/embed.sh $(EMBEDDED) $(filter-out build/,$(sort $(dir $(EMBEDDED))))
	@mkdir -p $(@D)
	scripts/embed.sh $(EMBEDDED) >$@

# The first format is the default.
build/generated/formats.c: scripts/make-table.sh src/format
	@mkdir -p $(@D)
	$< format tar $(filter-out format tar,$(sort $(basename $(notdir $(wildcard src/format/*.c))))) >$@

build/generated/distros.c: scripts/make-table.sh src/distro
	@mkdir -p $(@D)
	$< distro $(sort $(notdir $(patsubst %/,%,$(dir $(wildcard src/distro/*/*.c))))) >$@

define compile
@mkdir -p $(@D)
$(CC) $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(CPPFLAGS) $(1) -MMD -MP -c -o $@ $<
endef

build/objects/%.o: %.c
	$(call compile,$(CFLAGS))
build/objects/generated/%.o: build/generated/%.c
	$(call compile,$(CFLAGS))
build/sanitized/%.o: %.c
	$(call compile,$(SANITIZERS))
build/sanitized/generated/%.o: build/generated/%.c
	$(call compile,$(SANITIZERS))
build/fuzz/%: private override CC = $(CLANG)
build/fuzz/%.o: %.c
	$(call compile,$(SANITIZERS) -fsanitize=fuzzer-no-link)

build/nvbuild.1: scripts/make-man.sh man/nvbuild.1.in build/nvbuild
	$^ >$@

# The pages, and the files that they link to.
MANUAL = $(PAGES) LICENSE action.yml builder/Containerfile builder/Vagrantfile builder/formats/operator-values.yaml \
         builder/image/runtime-class.yaml $(shell find .github/workflows ci fleet images recipes systemd-units ! -type d)
SHARE = $(DESTDIR)$(PREFIX)/share
install: all
	install -D -m 755 build/nvbuild "$(DESTDIR)$(PREFIX)/bin/nvbuild"
	install -D -m 644 build/nvbuild.1 "$(SHARE)/man/man1/nvbuild.1"
	install -D -m 644 man/nvbuild-node.8 "$(SHARE)/man/man8/nvbuild-node.8"
	install -D -m 644 completions/nvbuild.bash "$(SHARE)/bash-completion/completions/nvbuild"
	install -D -m 644 completions/_nvbuild "$(SHARE)/zsh/$(ZSH_FOLDER)/_nvbuild"
	for file in $(MANUAL); do install -D -m 644 $$file "$(SHARE)/doc/nvbuild/$$file" || exit; done
	chmod 755 "$(SHARE)"/doc/nvbuild/ci/*.sh

# These are of the last commit, and not of the working tree.
dist:
	@mkdir -p build
	git archive --prefix=nvbuild-$(VERSION)/ -o build/nvbuild-$(VERSION).tar.gz HEAD

deb: dist
	rm -rf build/nvbuild-$(VERSION)
	tar -C build -xf build/nvbuild-$(VERSION).tar.gz
	cd build/nvbuild-$(VERSION) && env -u MAKEFLAGS STATIC=$(abspath $(STATIC)) dpkg-buildpackage --no-sign
	rm -rf build/nvbuild-$(VERSION)

release: deb
	SOURCE_DATE_EPOCH=$$(git log -1 --format=%ct) scripts/release.py \
	    build/nvbuild_$(VERSION)_$$(dpkg --print-architecture).deb build/release

clean:
	rm -rf build

# Tests

SANITIZED := $(addprefix build/sanitized/,$(OBJECTS))

build/sanitized/nvbuild: $(SANITIZED)
	$(CC) $(SANITIZERS) -o $@ $^ $(LINK)

build/sanitized/tests/unit/test_%: build/sanitized/tests/unit/test_%.o \
                                   build/sanitized/tests/unit/support.o \
                                   $(filter-out %/cli/main.o,$(SANITIZED))
	$(CC) $(SANITIZERS) -o $@ $^ $(LINK) -lcmocka

build/sanitized/tests/unit/test_agent: build/sanitized/tests/unit/test_agent.o \
                                       build/sanitized/tests/unit/support.o \
                                       $(filter-out %/main.o,$(NODE_SOURCES:%.c=build/sanitized/%.o))
	$(CC) $(SANITIZERS) -o $@ $^ $(AGENT_LINK) -lcmocka

build/sanitized/nvbuild-node: $(NODE_SOURCES:%.c=build/sanitized/%.o)
	$(CC) $(SANITIZERS) -o $@ $^ $(AGENT_LINK)

build/sanitized/nvbuild-cc: $(CC_SOURCES:%.c=build/sanitized/%.o)
	$(CC) $(SANITIZERS) -o $@ $^

# Without sanitizers, which would make its 100,000 sequences take minutes.
build/policy-model: build/objects/tests/tools/policy_model.o \
                    $(filter-out %/cli/main.o,$(addprefix build/objects/,$(OBJECTS)))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

build/like-docker: build/objects/tests/tools/like_docker.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lseccomp

FUZZED_TOOL := $(filter-out %/main.c,$(TOOL_SOURCES)) tests/fuzz/tool.c
FUZZED_HELPERS := $(filter-out %/main.c,$(sort $(NODE_SOURCES) $(CC_SOURCES))) tests/fuzz/helpers.c
build/fuzz/tool: $(FUZZED_TOOL:%.c=build/fuzz/%.o) $(GENERATED:%=build/objects/generated/%.o)
build/fuzz/helpers: $(FUZZED_HELPERS:%.c=build/fuzz/%.o)
build/fuzz/tool build/fuzz/helpers: build/fuzz/tests/fuzz/fuzz.o
	$(CC) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(LINK) $(AGENT_LINK)

fuzz: build/fuzz/tool build/fuzz/helpers
	tests/fuzz/run.sh $(FUZZ_SECONDS)

test-unit: $(UNIT_TESTS) build/policy-model
	@set -e; for test in $(UNIT_TESTS); do $$test; done
	build/policy-model check 1 100000

TESTED_PROGRAMS := all build/sanitized/nvbuild build/sanitized/nvbuild-node \
                   build/sanitized/nvbuild-cc build/like-docker build/policy-model

# The tests often wait, so two files run on each core.
BATS_AT_ONCE = bats --timing --jobs $$((2 * $$(nproc))) --no-parallelize-within-files --filter-tags '!full'

test-cli: $(TESTED_PROGRAMS)
	$(BATS_AT_ONCE) tests/cli

test-real: build/nvbuild
	bats --timing tests/real

# The real build and its VM leave cores idle, which the other tests take.
test: $(TESTED_PROGRAMS) $(UNIT_TESTS)
	$(MAKE) test-unit
	$(BATS_AT_ONCE) --setup-suite-file tests/cli/setup_suite.bash tests/real tests/cli

# Each part takes under 30 minutes on two cores with no KVM, and has a target: test-full-NAME.
FULL_tutorial := tutorial
FULL_builds := debian12 reproducible compile-failures packaged
FULL_backports := backports
FULL_acceleration := acceleration
FULL_acceleration-options := acceleration-options
FULL_drivers := drivers
FULL_companions := companions
FULL_formats := formats
FULL_vm := vm
FULL_boards := boards
FULL_neighbors := selinux cuda slurm vgpu
FULL_images := images
FULL_cluster := cluster pod
FULL_base := base
FULL_bootstrap := bootstrap
FULL_arm64 := arm64
FULL_systems := lookalikes talos
FULL_shaped := shaped
FULL_noble := noble
FULL_forecast := forecast
FULL_faults := recovery
FULL_released := released
FULL_pipelines := pipelines
FULL_release := release
FULL_assets := assets
FULL_takeover := takeover
FULL_updates := updates
FULL_fix := kernel-fix
FULL_sequences := sequences
FULL_migration := migration
INTERRUPTIONS := kill full xfs ext4
SHAPES := noble ubuntu el fedora amazon
FULL_PARTS := cli tutorial builds backports acceleration acceleration-options drivers companions formats vm boards neighbors images cluster base bootstrap \
              arm64 systems $(SHAPES:%=kernel-%) shaped noble forecast faults released pipelines release assets takeover updates fix sequences migration $(INTERRUPTIONS:%=interrupted-%)

test-full: test
	FUZZ_SEED=1 $(MAKE) fuzz FUZZ_SECONDS=3
	@set -e; for part in $(FULL_PARTS); do $(MAKE) test-full-$$part; done

# For the nightly workflow. A part that needs a kernel compiles it.
list-long-checks:
	@echo $(addprefix test-full-,$(filter-out kernel-%,$(FULL_PARTS))) lint-deep coverage fuzz bench

test-full-cli: $(TESTED_PROGRAMS)
	bats --timing --filter-tags full tests/cli

test-full-kernel-%:
	tests/fixtures/shaped/make-kernel.sh build/kernels $*

test-full-interrupted-%: $(TESTED_PROGRAMS)
	bats --timing --filter '^$*:' tests/full/interruptions.bats

test-full-%: $(TESTED_PROGRAMS)
	$(if $(FULL_$*),,$(error there is no part $*; the parts: $(FULL_PARTS)))
	bats --timing $(FULL_$*:%=tests/full/%.bats)

coverage:
	scripts/coverage.py

# A commit among the arguments is the release that the targets are set against.
BENCHES := dkms.py serial.py 'pack.py 03b0ab5' 'boot.py 03b0ab5 build image' 'boot.py 0decc05 tarball' matrix.py \
           'floors.py 03b0ab5' 'plan.py 0decc05' fleet.py scale.py start.sh cross.sh
bench: build/nvbuild
	@status=0; for bench in $(BENCHES); do tests/bench/$$bench || status=1; done; exit $$status

# Checks

format:
	clang-format -i $(C_FILES)
	scripts/wrap.py $(PAGES)

LINTS := lint-format lint-layers lint-names lint-types lint-cppcheck lint-shell lint-python lint-next-debian \
         $(addprefix tidy/,$(SOURCES) $(TEST_SOURCES))
.PHONY: $(LINTS)
lint: $(LINTS)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)
	scripts/wrap.py --check $(PAGES)
lint-layers:
	scripts/check-layers.sh
lint-names:
	scripts/check-names.py
lint-types:
	@$(CC) $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(STRICT) -Werror -fsyntax-only $(SOURCES)
# It takes the value of a statement expression for an unused one. GCC finds those that are.
lint-cppcheck:
	cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability --std=c11 \
	    --inline-suppr --suppress=constStatement -D__x86_64__ -Isrc src
lint-shell:
	shellcheck --external-sources $(SHELL_FILES)
lint-python:
	flake8 --max-line-length 150 $(PYTHON_FILES)

# How far the analyzer follows each function's paths. Its own default takes four times as long.
ANALYZER_NODES := 50000
lint-deep: ANALYZER_NODES := 225000
lint-deep: $(filter tidy/%,$(LINTS))

$(filter tidy/%,$(LINTS)): tidy/%:
	@clang-tidy --quiet $* -- $(LANGUAGE) $(INCLUDES) -fno-caret-diagnostics \
	    -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)

# The next Debian's compiler and headers show today what the newest hosts will refuse.
NEXT_DEBIAN := forky
build/debian-$(NEXT_DEBIAN): build.sh
	rm -rf $@ $@.new
	mkdir -p $(@D)
	scripts/debian-unpack.sh --closure $@.new $(NEXT_DEBIAN) gcc \
	    $$(sed -n '/^needed=/,/"$$/p; /^for_lint=/p' $< | grep -o '[a-z0-9-]*-dev\b')
	mv $@.new $@
	touch $@
lint-next-debian: build/debian-$(NEXT_DEBIAN)
	@bwrap --unshare-all --ro-bind $</usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev \
	    --ro-bind . /source --chdir /source /usr/bin/gcc $(LANGUAGE) $(WARNINGS) -Werror -O2 -D_FORTIFY_SOURCE=2 \
	    -fsyntax-only $(SOURCES) $(TEST_SOURCES)

-include $(wildcard build/*/src/*/*.d build/*/src/*/*/*.d build/*/generated/*.d build/*/tests/*/*.d)
