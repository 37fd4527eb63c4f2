#!/usr/bin/env bash
# The suite on Windows CPython under Wine. Arguments go to pytest.
set -euo pipefail
work=$PWD/build/wine
python=$work/python
export WINEPREFIX=$work/prefix WINEDEBUG=-all
# Wine's own C runtime does not report a held lock as Windows does. The rest are installers
# that Wine would offer to download.
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml='

# Wine wants no terminal on either side. With random addresses, about one start in 10,000 finds
# the place of Windows' shared data taken, and fails with "Internal error".
windows() { setarch --addr-no-randomize wine "$@" </dev/null 2>&1 | cat; }

if [ ! -e "$work/ready" ] || [ pyproject.toml -nt "$work/ready" ]; then
    rm -rf "$work"
    mkdir -p "$work"
    windows winecfg -v win10
    # Later versions of Python crash Wine 8.
    micromamba create --quiet --yes --prefix "$python" --platform win-64 -c conda-forge python=3.11
    # Typer uses pydantic, whose later builds need a DLL that Wine 8 lacks.
    .venv/bin/uv pip install --quiet --python .venv/bin/python --target "$python/Lib/site-packages" \
        --python-platform windows --python-version 3.11 --only-binary :all: \
        --requirements pyproject.toml --extra test pip 'pydantic<2.7'
    touch "$work/ready"
fi
# This prefix's server only.
trap 'wineserver -k || true' EXIT

rm -rf "$work/dist"
.venv/bin/uv build --quiet --wheel --out-dir "$work/dist"
windows "$python/python.exe" -m pip --isolated install --quiet --no-index --no-deps \
    --force-reinstall --no-warn-script-location --disable-pip-version-check "Z:$(echo "$work"/dist/*.whl)"
windows "$python/python.exe" -m pytest -q -n 2 --dist worksteal -p no:cacheprovider "$@"
