# shellcheck shell=bash
# Installs what ./dev needs and the machine lacks.

# Debian's interpreter, which sees Debian's pytest and mypy whatever else is on PATH.
export PYTHON=/usr/bin/python3

# Programs from conda-forge. As root the tests drop to a plain user, who cannot enter /root.
if [[ $EUID -eq 0 ]]; then
    export JITSCOPE_TOOLS=${JITSCOPE_TOOLS:-/opt/jitscope-tools}
else
    export JITSCOPE_TOOLS=${JITSCOPE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/jitscope-tools}
fi

apt_install() {
    local as_root=()
    [[ $EUID -eq 0 ]] || as_root=(sudo)
    echo "dev: installing Debian packages: $*" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# install_packages GROUP...: the groups are the first column of tools/packages.txt.
install_packages() {
    local group packages package installed missing=()
    if ! command -v dpkg-query >/dev/null; then
        echo "dev: not Debian; install the equivalents of tools/packages.txt yourself" >&2
        return
    fi
    installed=$(dpkg-query -W -f '${db:Status-Status}:${Package}\n')
    while read -r group packages; do
        [[ " $* " == *" $group "* ]] || continue
        for package in $packages; do
            grep -qxF "installed:$package" <<<"$installed" || missing+=("$package")
        done
    done <tools/packages.txt
    # Debian 11 has no Zydis, and runs that of Debian 12.
    if [[ " ${missing[*]} " == *" libzydis-dev "* ]] && grep -qx VERSION_CODENAME=bullseye /etc/os-release; then
        unpack_from_debian bookworm zydis libzydis4.0 libzydis-dev libzycore-dev
        export CMAKE_PREFIX_PATH=$JITSCOPE_TOOLS/zydis/usr
        read -ra missing <<<"${missing[*]/libzydis-dev/}"
    fi
    [[ ${#missing[@]} -eq 0 ]] || apt_install "${missing[@]}"
}

# Any Node will do, and another build's package would conflict with Debian's.
install_node() {
    command -v node >/dev/null || apt_install nodejs
}

install_node_modules() {
    install_node
    command -v npm >/dev/null || apt_install npm
    if [[ package-lock.json -nt node_modules/.package-lock.json ]]; then
        echo "dev: installing the npm packages of package.json" >&2
        npm ci --silent --no-audit --no-fund
    fi
}

# install_conda NAME PACKAGE...: makes $JITSCOPE_TOOLS/NAME.
install_conda() {
    local prefix=$JITSCOPE_TOOLS/$1
    shift
    [[ -f $prefix/conda-meta/history ]] && return
    if ! command -v micromamba >/dev/null; then
        echo "dev: $* comes from conda-forge, which needs micromamba on PATH" >&2
        return 1
    fi
    echo "dev: installing from conda-forge: $*" >&2
    micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
}

debian_mirror() {
    # shellcheck disable=SC2016  # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

# unpack_from_debian SUITE NAME PACKAGE...: makes $JITSCOPE_TOOLS/NAME from packages of another
# release of Debian. The machine's own lists of packages do not change.
unpack_from_debian() (
    suite=$1 prefix=$JITSCOPE_TOOLS/$2
    shift 2
    [[ -d $prefix ]] && exit
    echo "dev: unpacking from Debian $suite: $*" >&2
        mirror=$(debian_mirror)
work=$(mktemp -d)
    trap 'rm -r "$work"' EXIT
    cd "$work" && mkdir -p lists/partial "$JITSCOPE_TOOLS" || exit
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >sources.list
    options=(-qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-
        -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)")
    apt-get "${options[@]}" update && apt-get "${options[@]}" download "${@/%//$suite}" || exit
    for package in *.deb; do
        dpkg-deb --extract "$package" "$prefix" || exit
    done
)

# install_unstable_jdk VERSION: with the newer C library that it needs.
install_unstable_jdk() {
    local prefix=$JITSCOPE_TOOLS/jdk$1 libraries home link
    [[ -e $prefix/lib/jvm ]] && return
    unpack_from_debian sid "jdk$1" "openjdk-$1"-{jre,jdk}-headless libc6 libstdc++6 libgcc-s1 zlib1g || return
    libraries=$prefix/usr/lib/$(uname -m)-linux-gnu
    home=$(echo "$prefix/usr/lib/jvm/java-$1-openjdk"-*)
    find "$home" -lname '/etc/*' | while read -r link; do
        ln -sfn "$prefix$(readlink "$link")" "$link"
    done
    patchelf --set-interpreter "$libraries"/ld-linux-*.so.? --force-rpath \
        --set-rpath "$home/lib:$libraries" "$home"/bin/java{,c} || return
    mkdir -p "$prefix/lib" && ln -s "$home" "$prefix/lib/jvm"
}
