# shellcheck shell=bash
# Makes the environment in which the Python package is built, tested and type-checked. Source toolchain.sh first.

venv=$PWD/build/venv

# conda-forge has a build of PyTorch for the CPU alone. pip's default build brings several gigabytes of CUDA.
create_python_environment() {
  local conda
  if conda=$(command -v micromamba || command -v conda); then
    "$conda" create --yes --quiet --prefix "$venv" --override-channels --channel conda-forge \
      python=3.12 pip pytorch-cpu 'numpy<2.5'
  else
    install_missing python3-venv python3-dev
    python3 -m venv "$venv" && "$venv/bin/python" -m pip install --quiet torch
  fi
}

provide_python() {
  local wanted pip=("$venv/bin/python" -m pip install --quiet --no-compile --root-user-action=ignore)
  wanted=$(cat python/tests/requirements.txt python/tests/optional.txt)
  [[ $(cat "$venv/.complete" 2>/dev/null) != "$wanted" ]] || return 0
  say "making a Python environment in $venv, with PyTorch and Triton (a download of about 1 GB)"
  rm -rf "$venv" # an older one, or what an interrupted attempt left
  create_python_environment || die "could not make a Python environment; scripts/test --no-python needs none"
  "${pip[@]}" --requirement python/tests/requirements.txt || die "could not install the Python packages"
  "${pip[@]}" --no-deps --target "$venv/optional" --requirement python/tests/optional.txt ||
    die "could not install the optional Python packages"
  echo "$wanted" >"$venv/.complete"
}

# usage: configure_with_python [CMAKE_OPTION]...
configure_with_python() {
  provide_python
  configure -DWARPDIFF_BUILD_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" "$@"
}
