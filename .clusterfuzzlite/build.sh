#!/usr/bin/env bash
# Only the correct kernels' targets: the faulty ones fail at once, which ClusterFuzzLite takes for a broken build.
set -euo pipefail

for stem in murmur2 tag_tw int2_compare; do
  scripts/build-for-oss-fuzz --target "$stem" --corpus corpus \
    "fuzz/$stem.cu" "kernels/$stem.cu" "kernels/${stem}_faulty.cu" "oracles/$stem.cpp" -- -I.
done
