#!/usr/bin/env bats
# The other systems' look-alikes, with Debian 12's real compiler, kbuild and headers inside.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"
# shellcheck source=tests/lookalikes.bash
source "$BATS_TEST_DIRNAME/../lookalikes.bash"

setup_file() {
    local headers
    enter "$BATS_FILE_TMPDIR"
    export RUNFILE=$WORK/tiny.run
    "$TOP/tests/fixtures/make-runfile.sh" "$RUNFILE" 900.10.01 zstd "$TOP/tests/fixtures/real-kbuild.sh"
    mkdir -p base/out
    nvbuild resolve --kernel 6.1 --kernel-flavor cloud --runfile "$RUNFILE" | jq 'del(.guest) | .kernels[0].image.inputs = [] |
        .inputs |= map(select(.role != "guest" and .role != "kernel-image"))' >base/out/base.lock.json
    chmod -R a+rwX cache
    unpack_target "$WORK/base"
    # One folder, as other systems have it, without Debian's own settings for make.
    headers=$(echo base/target/usr/src/linux-headers-*-cloud-*)
    rm "$headers"/{Makefile,.kernelvariables,scripts,tools} base/target/usr/src/*-common/{scripts,tools}
    cp -rT base/target/usr/src/*-common "$headers"
    cp -rL base/target/usr/lib/linux-kbuild-*/{scripts,tools} "$headers"
    ln -s gcc-12 base/target/usr/bin/gcc
    "$TOP/tests/fixtures/make-lookalikes.sh" "$WORK/alike" base/target "$headers"
}

build_for() {
    NVBUILD_MIRROR=$(every_mirror_at "file://$WORK/alike/www") \
        "${AS_USER[@]}" nvbuild --recipes "$WORK/alike/recipes" --runfile "$RUNFILE" "$@"
}

@test "Ubuntu" { builds_for_ubuntu; }
@test "Rocky, Alma and CentOS Stream" { builds_for_enterprise_linux; }
@test "Fedora, Amazon Linux and Azure Linux" { builds_for_other_rpm_systems; }
@test "Flatcar" { builds_for_flatcar; }
