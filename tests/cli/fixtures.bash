# The mirror, programs and keys that every test of a run shares.
# shellcheck source=tests/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../helpers.bash"

make_fixtures() {
    isolate
    export FIXTURES=$BATS_SUITE_TMPDIR/fixtures
    "$TOP/tests/fixtures/make-mirror.sh" "$FIXTURES"
    "$TOP/tests/fixtures/boards/make-components.sh" "$FIXTURES/components" 900.10.01
    # Copies, as other users may not be able to enter the checkout.
    install -D "$TOP/build/sanitized/nvbuild" "$FIXTURES/bin/nvbuild"
    install "$TOP/build/nvbuild" "$FIXTURES/bin/nvbuild-release"
    install "$TOP/build/like-docker" "$TOP/build/sanitized/nvbuild-node" "$FIXTURES/bin"
    local name
    for name in test other; do
        openssl req -x509 -newkey rsa:2048 -nodes -subj "/CN=$name key" \
            -keyout "$FIXTURES/$name.key" -out "$FIXTURES/$name.crt" 2>/dev/null
    done
    chmod 644 "$FIXTURES"/*.key
}
