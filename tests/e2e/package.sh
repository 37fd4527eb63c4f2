#!/usr/bin/env bash
# Builds the wheel and the source package, installs each way outside the checkout, and ticks.
# The git URL gives the last commit.
set -euo pipefail
root=$PWD
bin=$root/.venv/bin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# With no arguments, build makes the source package and then the wheel from that.
"$bin/python" -m build --outdir "$scratch/dist" >/dev/null
cd "$scratch"

# Each installer and each kind of source is tried once.
for installer in pip uv; do
    place=$(mktemp -d "$scratch/XXXX")
    if [ $installer = pip ]; then
        source=$(echo "$scratch"/dist/*.whl)
        "$bin/python" -m venv "$place"
        "$place/bin/pip" install --quiet "$source"
    else
        source=git+file://$root
        UV_TOOL_DIR=$place/tools UV_TOOL_BIN_DIR=$place/bin PATH=$place/bin:$PATH \
            "$bin/uv" tool install --quiet --python "$bin/python" "$source"
    fi
    tick() { HOME=$place "$place/bin/emrg-tick" "$@"; }
    tick init >/dev/null
    tick --wait | grep '^helper: started'
    tick logs helper | grep -x 'ROUND DONE' >/dev/null
    tick init files --home "$place/files" >/dev/null
    test -d "$place/files/scans"
    (cd "$root" && COMMAND_UNDER_TEST=$place/bin/emrg-tick "$bin/python" -m pytest -q -n 2 \
        tests/conditions/test_contract.py -k installed_command >"$place/log") || { cat "$place/log"; exit 1; }
    echo "works: $installer, from ${source##*/}"
done
