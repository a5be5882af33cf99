# Builds a driver with and without acceleration, and requires the same bytes.
# shellcheck source=tests/real.bash
source "$BATS_TEST_DIRNAME/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
}

hashes() { (cd "$1/root" && find . -name '*.ko*' -type f -print0 | sort -z | xargs -0 sha256sum); }

# Builds into ./stock and ./fast.
compare() { # MODULE_COUNT OPTION...
    real_build stock "${AS_USER[@]}" nvbuild --kernel-flavor cloud "${@:2}" --stock-build --log stock.log
    real_build fast "${AS_USER[@]}" nvbuild --kernel-flavor cloud "${@:2}" --log fast.log
    lacks "$(cat stock.log)" nvbuild-cc
    same "$(manifest fast '[.kernels[0].builds[] | [.accelerated, .fell_back]] | unique')" "[[true,null]]"
    paste <(hashes stock | cut -c1-16) <(hashes fast | cut -c1-16) <(hashes fast | cut -c67-) | sed 's/^/# /' >&3
    same "$(hashes fast)" "$(hashes stock)"
    same "$(hashes fast | wc -l)" "$1"
}
