# shellcheck shell=bash
# Installs what the build needs and the machine lacks, and builds. Source common.sh first.

cuda_version=13.0
cuda_prefix=$PWD/.cache/cuda

# An entry PACKAGE:COMMAND counts as installed if that command is on PATH, whichever package it came from.
build_packages=(cmake:cmake ninja-build:ninja clang:clang++ libcli11-dev nlohmann-json3-dev libfmt-dev
  libzstd-dev liblz4-dev libxxhash-dev libutfcpp-dev libgtest-dev libgmock-dev libbenchmark-dev)

is_installed() {
  if [[ $1 == *:* ]]; then
    have "${1#*:}"
  else
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
  fi
}

install_missing() {
  if ! have apt-get; then
    say "this is not Debian or Ubuntu, so install the equivalents of these yourself: ${*%%:*}"
    return
  fi
  local package missing=() as_root=()
  for package; do
    is_installed "$package" || missing+=("${package%%:*}")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    have sudo || die "sudo is missing, so run this as root first: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update || say "apt-get update failed; trying with the existing package lists"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${missing[@]}" ||
    die "could not install ${missing[*]}"
}

# Older distributions ship libFuzzer in Clang's package, and newer ones in a package of its own.
provide_libfuzzer() {
  have clang++ || die "clang++ is missing"
  local version
  version=$(clang++ -dumpversion)
  compgen -G "$(clang++ -print-resource-dir)/lib/*/libclang_rt.fuzzer_no_main*.a" >/dev/null ||
    install_missing "libclang-rt-${version%%.*}-dev"
}

# Prints the clang-tidy to use. Version 22 skips system headers, which nearly halves its time. Older ones work too.
provide_clang_tidy() {
  local wanted=${CLANG_TIDY:-clang-tidy-22}
  [[ -n ${CLANG_TIDY:-} ]] || (install_missing "$wanted:$wanted" >&2) || true
  if ! have "$wanted"; then
    [[ -z ${CLANG_TIDY:-} ]] || die "CLANG_TIDY is $CLANG_TIDY, which is missing"
    say "$wanted cannot be installed: using the slower clang-tidy"
    wanted=clang-tidy
    install_missing clang-tidy:clang-tidy >&2
  fi
  echo "$wanted"
}

# The tests start their own Slurm daemons, so Debian must neither start the installed ones nor enable them at boot.
provide_slurm() (
  local services=() as_root=() policy=/usr/sbin/policy-rc.d service
  for service in munge:munged slurmctld:slurmctld slurmd:slurmd; do
    have "${service#*:}" || have "/usr/sbin/${service#*:}" || services+=("${service%:*}")
  done
  have sbatch && ((${#services[@]} == 0)) && return
  ((EUID == 0)) || as_root=(sudo)
  if have apt-get && [[ ! -e $policy ]]; then
    trap '"${as_root[@]}" rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' | "${as_root[@]}" install /dev/stdin "$policy" || die "cannot write $policy"
  fi
  install_missing "${services[@]}" slurm-client:sbatch
  have apt-get || return 0
  for service in "${services[@]}"; do
    "${as_root[@]}" update-rc.d "$service" disable
    [[ ! -d /run/systemd/system ]] || "${as_root[@]}" systemctl disable --now "$service"
  done
)

install_cuda_from_conda() {
  local conda
  conda=$(command -v micromamba || command -v conda) ||
    die "nvcc is missing. Install the CUDA Toolkit $cuda_version (https://developer.nvidia.com/cuda-downloads; it needs" \
      "no GPU or driver) and put nvcc on PATH. Or install micromamba or conda, and this script will fetch nvcc itself."
  say "nvcc is missing: installing CUDA $cuda_version from conda-forge into $cuda_prefix (a download of about 100 MB)"
  rm -rf "$cuda_prefix" # what an interrupted attempt left
  # cuda-nvcc-impl is nvcc without conda's own GCC.
  "$conda" create --yes --quiet --prefix "$cuda_prefix" --override-channels --channel conda-forge \
    "cuda-version=$cuda_version" cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-driver-dev cuda-cccl ||
    die "could not install CUDA with $conda"
  touch "$cuda_prefix/.complete"
}

provide_nvcc() {
  if [[ -n ${CUDACXX:-} ]] || have nvcc; then return; fi
  local toolkit=${CUDA_HOME:-/usr/local/cuda}
  if [[ ! -x $toolkit/bin/nvcc ]]; then
    toolkit=$cuda_prefix
    [[ -e $toolkit/.complete ]] || install_cuda_from_conda
  fi
  export PATH=$PATH:$toolkit/bin CUDACXX=$toolkit/bin/nvcc
}

# usage: configure [CMAKE_OPTION]...
configure() {
  install_missing "${build_packages[@]}"
  provide_libfuzzer
  provide_nvcc
  cmake --preset default "$@" || die "CMake could not configure the build"
}

# usage: build CMAKE_TARGET...
build() { cmake --build --preset default --target "$@" || die "the build failed"; }
