#!/usr/bin/env bash
# usage: tools/lint.sh lint|format [FILE...]     (through ./dev, which installs the tools)
set -euo pipefail

mode=$1
shift
if [[ $# -gt 0 ]]; then
    files=("$@")
else
    mapfile -t files < <(git ls-files --cached --others --exclude-standard)
fi
ruff=$JITSCOPE_TOOLS/ruff/bin/ruff
status=0

# on PATTERN COMMAND...: runs the command on the files that match, if there are any.
on() {
    local pattern=$1
    shift
    printf '%s\n' "${files[@]}" | { grep -E "$pattern" || true; } | xargs -r "$@" || {
        echo "lint: failed: $*" >&2
        status=1
    }
}

whole_tree() {
    "$@" || {
        echo "lint: failed: $*" >&2
        status=1
    }
}

if [[ $mode == format ]]; then
    on '\.(c|h|cpp)$' clang-format -i
    on '\.py$' "$ruff" check --quiet --fix-only
    on '\.py$' "$ruff" format --quiet
    exit $status
fi

on '\.(c|h|cpp)$' clang-format --dry-run --Werror
on '(\.(ba)?sh|^dev|^\.ci/run)$' shellcheck --external-sources
on '\.py$' "$ruff" check --quiet
on '\.py$' "$ruff" format --quiet --check
on '^(tools|bench|fuzz)/.*\.py$' "$PYTHON" -m mypy --no-error-summary
on '\.m?js$' node_modules/.bin/eslint --max-warnings 0
whole_tree node_modules/.bin/tsc --project .
whole_tree "$PYTHON" tools/check_layers.py

# Programs that tests and benchmarks compile for themselves are not in the compilation database.
jni=/usr/lib/jvm/java-17-openjdk-$(dpkg --print-architecture)/include
read -ra glib < <(pkg-config --cflags glib-2.0 | sed 's/-I/-isystem /g')
tidy=(-P "$(nproc)" -n 8 clang-tidy --quiet --extra-arg=-fno-caret-diagnostics)
own_flags=(-P "$(nproc)" -I FILE clang-tidy --quiet --extra-arg=-fno-caret-diagnostics FILE --
    -D_GNU_SOURCE -Iinclude -Itests/programs -isystem "$(llvm-config --includedir)"
    -isystem "$jni" -isystem "$jni/linux")
on '^(src|lib|fuzz|packaging|probe|tests/unit)/.*\.c$' "${tidy[@]}" -p build
on '^tests/thread_sanitizer/.*\.c$' "${own_flags[@]}" "${glib[@]}"
on '^(examples|bench|tests/programs)/.*\.(c|cpp)$' "${own_flags[@]}"

[[ $status -ne 0 ]] || echo "lint: clean"
exit $status
