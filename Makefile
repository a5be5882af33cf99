PREFIX ?= /usr/local
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
PKG_CONFIG ?= pkg-config

LIBRARIES := ext2fs jansson libarchive libcrypto libcurl libelf libkmod liblzma libsolv libsolvext \
             libzstd yaml-0.1 zlib
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -Isrc
WARNINGS := -Wall -Wextra $(if $(CI),-Werror)
STRICT := -Wconversion -Wsign-conversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
          -Wold-style-definition -Wcast-qual -Wwrite-strings -Wformat=2 -Wvla -Wundef
SANITIZERS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
INCLUDES = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
LINK = $(shell $(PKG_CONFIG) --libs $(LIBRARIES))

# The agent is also built for the other architecture, if there is a compiler for that.
CROSS_CC ?= $(if $(filter aarch64,$(shell uname -m)),x86_64,aarch64)-linux-gnu-gcc
AGENTS := build/nvbuild-node $(if $(shell command -v $(CROSS_CC)),build/nvbuild-node-cross)

SOURCES := $(sort $(wildcard src/*/*.c))
EMBEDDED := $(sort $(shell find recipes systemd-units builder/bootstrap builder/compile builder/formats builder/image \
                                builder/vm ! -type d)) \
            $(AGENTS) build/nvbuild-cc
OBJECTS := $(patsubst %.c,%.o,$(filter-out src/node/% src/cc/%,$(SOURCES))) embedded.o
NODE_SOURCES := $(filter src/base/% src/node/%,$(SOURCES))
CC_SOURCES := $(filter src/base/% src/cc/%,$(SOURCES))
UNIT_TESTS := $(patsubst %.c,build/sanitized/%,$(sort $(wildcard tests/unit/test_*.c)))
TEST_SOURCES := $(sort $(wildcard tests/unit/*.c tests/tools/*.c))
C_FILES := $(SOURCES) $(TEST_SOURCES) $(wildcard src/*/*.h tests/unit/*.h tests/fixtures/*/*.[ch] \
                                                  builder/*/*.c)
SHELL_FILES := build.sh .ci/run $(wildcard ci/*.sh scripts/*.sh builder/*/*.sh tests/*.bash tests/*/*.bash tests/*/*.bats \
                                           tests/*/*.sh tests/fixtures/*/*.sh)

.PHONY: all install clean format lint test test-unit test-cli test-real test-full bench
.DELETE_ON_ERROR:
.SECONDARY:

all: build/nvbuild

build/nvbuild: $(addprefix build/objects/,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

# It lands in artifacts, so neither the user's flags nor the checkout's path may shape it.
build/nvbuild-node-cross: override CC = $(CROSS_CC)
$(AGENTS): $(NODE_SOURCES) $(wildcard src/base/*.h src/node/*.h)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -Os -D_FORTIFY_SOURCE=2 -fstack-protector-strong -static -s \
	    -ffunction-sections -Wl,--gc-sections -o $@ $(NODE_SOURCES)

# It runs in buildroots, whose C library may be any.
build/nvbuild-cc: $(CC_SOURCES) $(wildcard src/base/*.h src/cc/*.h)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -D_FORTIFY_SOURCE=2 -fstack-protector-strong -static -s \
	    -ffunction-sections -Wl,--gc-sections -o $@ $(CC_SOURCES)

build/embedded.c: scripts/embed.sh $(EMBEDDED) $(filter-out build/,$(sort $(dir $(EMBEDDED))))
	scripts/embed.sh $(EMBEDDED) >$@

define compile
@mkdir -p $(@D)
$(CC) $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(CPPFLAGS) $(1) -MMD -MP -c -o $@ $<
endef

build/objects/%.o: %.c
	$(call compile,$(CFLAGS))
build/objects/embedded.o: build/embedded.c
	$(call compile,$(CFLAGS))
build/sanitized/%.o: %.c
	$(call compile,$(SANITIZERS))
build/sanitized/embedded.o: build/embedded.c
	$(call compile,$(SANITIZERS))

install: build/nvbuild
	install -D -m 755 build/nvbuild $(DESTDIR)$(PREFIX)/bin/nvbuild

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

build/sanitized/nvbuild-node: $(NODE_SOURCES:%.c=build/sanitized/%.o)
	$(CC) $(SANITIZERS) -o $@ $^

build/sanitized/nvbuild-cc: $(CC_SOURCES:%.c=build/sanitized/%.o)
	$(CC) $(SANITIZERS) -o $@ $^

build/like-docker: build/objects/tests/tools/like_docker.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lseccomp

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

test-cli: build/nvbuild build/sanitized/nvbuild build/sanitized/nvbuild-node \
          build/sanitized/nvbuild-cc build/like-docker
	bats --timing tests/cli

test-real: build/nvbuild
	bats --timing tests/real

# One suite at a time, even under -j.
test:
	$(MAKE) test-unit
	$(MAKE) test-cli
	$(MAKE) test-real

test-full: test build/like-docker
	bats --timing tests/full

bench: build/nvbuild
	@status=0; for bench in dkms.py matrix.py start.sh cross.sh; do tests/bench/$$bench || status=1; done; exit $$status

# Checks

format:
	clang-format -i $(C_FILES)

LINTS := lint-format lint-layers lint-types lint-cppcheck lint-shell \
         $(addprefix tidy/,$(SOURCES) $(TEST_SOURCES))
.PHONY: $(LINTS)
lint: $(LINTS)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)
lint-layers:
	scripts/check-layers.sh
lint-types:
	@$(CC) $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(STRICT) -Werror -fsyntax-only $(SOURCES)
lint-cppcheck:
	cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability --std=c11 \
	    --inline-suppr -D__x86_64__ -Isrc src
lint-shell:
	shellcheck --external-sources $(SHELL_FILES)
$(filter tidy/%,$(LINTS)): tidy/%:
	@clang-tidy --quiet $* -- $(LANGUAGE) $(INCLUDES) -fno-caret-diagnostics

-include $(wildcard build/*/src/*/*.d build/*/tests/*/*.d)
