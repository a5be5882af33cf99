# Fresh Debian systems, and a clone of the last commit.
# shellcheck source=tests/real.bash
source "$(dirname "${BASH_SOURCE[0]}")/../real.bash"

setup_file() {
    enter "$BATS_FILE_TMPDIR"
    git clone -q --bare "$TOP" origin.git
    chmod -R a+rX origin.git
    printf '[safe]\ndirectory = *\n' >.gitconfig
}

# As root in a root file system, with this host's network, and WORK in its place.
inside() { # ROOT COMMAND...
    bwrap --bind "$1" / --dev /dev --bind /proc /proc --ro-bind /etc/resolv.conf /etc/resolv.conf --ro-bind /etc/hosts /etc/hosts \
        --bind "$WORK" /mnt --chdir /mnt --cap-add ALL --unsetenv TMPDIR --setenv HOME /mnt --setenv PATH /usr/sbin:/usr/bin \
        --setenv DEBIAN_FRONTEND noninteractive "${@:2}"
}

# Makes a bare system in ./CODENAME, with a clone in /nvbuild.
fresh_root() { # CODENAME
    needs_root
    mkdir "$1"
    "$TOP/tests/fixtures/make-debian.sh" tar "$1.tar" "$1"
    tar -xf "$1.tar" -C "$1"
    git clone -q "file://$WORK/origin.git" "$1/nvbuild"
}
