#!/usr/bin/env bats
# Flags, variables, --config and recipes.
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

@test "a flag beats a variable, which beats --config" {
    printf '%s\n' 'kernel: 6.12.10' 'driver: 900.10' 'modules: both' 'profile: full' >nvbuild.yaml
    expect 0 nvbuild resolve --config nvbuild.yaml
    json_is '[.kernels[].version, .options.modules, .options.profile]' '["6.12.10","both","full"]'
    NVBUILD_MODULES=proprietary NVBUILD_KERNEL=6.12.2 expect 0 nvbuild resolve --config nvbuild.yaml --kernel 6.12.1
    json_is '[.kernels[].version, .options.modules, .options.profile]' '["6.12.1","proprietary","full"]'
    expect 2 nvbuild resolve
}

@test "--config takes lists, a map of mirrors, CRLF and a BOM, and paths beside itself" {
    mkdir project
    cp "$RUNFILE" project/driver.run
    {
        printf '\xef\xbb\xbf'
        printf '%s\r\n' 'version: 1' 'kernel: [6.12.1, 6.12.10] # two' 'runfile: driver.run' \
            'kernel_flavor: general' 'output: ignored-by-resolve' 'mirror:' "  debian: $FIXTURES/www/debian"
    } >project/c.yaml
    NVBUILD_MIRROR=${NVBUILD_MIRROR#* } expect 0 nvbuild resolve --config project/c.yaml
    json_is '[.kernels[].version]' '["6.12.1","6.12.10"]'
}

@test "a faulty --config exits 6 with file, line and cause" {
    refused() {
        printf 'driver: 900\n%b\n' "$1" >c.yaml
        expect 6 nvbuild resolve --config c.yaml
        said "${@:2}"
    }
    refused 'kernal: 6.12' c.yaml:2 "did you mean kernel?"
    refused 'modules: closed' c.yaml:2 "expected open or proprietary or both"
    refused 'driver: 550' c.yaml:2 "also set on line 1"
    refused 'os: [a, b]' c.yaml:2 "expected one value"
    refused 'kernel: "6.12' c.yaml: "not valid YAML"
    refused 'set:\n\tcdi: no' c.yaml:3 "Indent with spaces"
    refused 'os:\xc2\xa0debian\narch: amd64' c.yaml:3 "no-break space"
}

@test "a faulty recipe exits 6 with file, line and cause" {
    mkdir own
    sed 's/^keyring_package/keyring_pakage/' "$FIXTURES/recipes/debian.yaml" >own/os.yaml
    expect 6 nvbuild list os --recipes own
    said "own/os.yaml:$(grep -n keyring_pakage own/os.yaml | cut -d: -f1):" "did you mean keyring_package?"
    expect 6 nvbuild list os --recipes missing
}

@test "a further distribution of a known kind is one YAML file" {
    mkdir own
    sed -e 's/^id: debian/id: housebrand/' -e 's/^name: Debian/name: House Brand/' \
        "$FIXTURES/recipes/debian.yaml" >own/housebrand.yml
    expect 0 build --os housebrand:13 --recipes own --recipes "$FIXTURES/recipes"
    [ -e "out/nvidia-$DRIVER-open-compute-housebrand13-$KERNEL-$MACHINE.tar.zst" ]
}

@test "misuse exits 2, with a suggestion where one fits" {
    expect 2 nvbuild --kernle 6.12 --json
    said "did you mean --kernel?"
    json_is .error.kind usage
    expect 2 nvbuild verfy x
    said "did you mean verify?"
    expect 2 resolve --mirror debain=/x
    said "did you mean debian?"
    expect 2 resolve --mirror debian=ftp://127.0.0.1
    expect 2 nvbuild --kernel --driver 900
    said "--kernel needs a value"
    expect 2 nvbuild verify x --kernel 6.12
    expect 2 nvbuild verify
    expect 2 nvbuild list everything
    expect 2 build -j 0
    expect 2 build --arch sparc
    NVBUILD_JOBS=many expect 2 build
    said NVBUILD_JOBS
}
