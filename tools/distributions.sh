#!/usr/bin/env bash
# usage: distributions.sh ARCHIVE. In new systems of Debian 11 and 13, has a plain user make a flame
# graph of Java with the archive alone, and then builds the source there. It needs root.
set -euo pipefail

# shellcheck source=tools/install.sh
source tools/install.sh

# inside ROOT SCRIPT
inside() {
    # shellcheck disable=SC2016  # the inner shell expands them
    unshare --mount sh -ec 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"
        mount --rbind /sys "$0/sys"
        exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root sh -ec "$1"' "$@"
}

# profile ROOT PROGRAM
profile() {
    inside "$1" "cd /tmp; setpriv --reuid=nobody --regid=nogroup --clear-groups sh -ec '
        $2 record -o run.jitscope -- java /src/tests/programs/hot_loop/HotLoop.java
        $2 export run.jitscope -o flames.html
        $2 report run.jitscope -n 3 | grep HotLoop.churn'"
}

for suite in bullseye trixie; do
    root=$(mktemp -d)
    trap 'rm -r --one-file-system "$root"' EXIT
    chmod 755 "$root"
    echo "dev: installing Debian $suite" >&2
    debootstrap --variant=minbase "$suite" "$root" "$(debian_mirror)" >/dev/null
    inside "$root" 'apt-get install -y -qq --no-install-recommends default-jdk-headless' &>/dev/null
    tar -xf "$1" -C "$root/opt"
    mkdir "$root/src"
    git archive HEAD | tar -xC "$root/src"
    profile "$root" '/opt/jitscope-*/bin/jitscope'
    inside "$root" '/src/dev build && cmake --install /src/build' | { grep 'warning:\|error' || true; }
    profile "$root" /usr/local/bin/jitscope
    rm -r --one-file-system "$root"
    trap - EXIT
done
