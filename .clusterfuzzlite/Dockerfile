FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
# CUDA is needed only to compile: the fuzzers need neither a CUDA library nor a GPU. build.sh installs the packages
# that scripts/lib/toolchain.sh lists.
COPY --from=nvidia/cuda:13.0.0-devel-ubuntu24.04 /usr/local/cuda-13.0 /usr/local/cuda
COPY . $SRC/warpdiff
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/warpdiff
