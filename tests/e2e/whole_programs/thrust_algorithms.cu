// Thrust's algorithms against the standard library's.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <numeric>

#include "checking.cuh"

namespace {

using namespace checking;
using Numbers = thrust::device_vector<int>;

std::vector<int> download(const Numbers& numbers) {
  std::vector<int> host(numbers.size());
  thrust::copy(numbers.begin(), numbers.end(), host.begin());
  return host;
}

void check_sort(int size) {
  std::vector<int> host = random_numbers(size, 1 << 30);
  for (int& number : host) number -= 1 << 29;
  Numbers device = host;
  thrust::sort(device.begin(), device.end());
  std::sort(host.begin(), host.end());
  require(download(device) == host, "the order");
}

void check_merge_sort(int size) {
  std::vector<int> host = random_numbers(size, 1 << 30);
  Numbers device = host;
  thrust::stable_sort(device.begin(), device.end(), ByLastDigit{});
  std::stable_sort(host.begin(), host.end(), ByLastDigit{});
  require(download(device) == host, "the order");
}

void check_scan(int size) {
  std::vector<int> host = random_numbers(size, 1000);
  Numbers device = host;
  thrust::inclusive_scan(device.begin(), device.end(), device.begin());
  std::partial_sum(host.begin(), host.end(), host.begin());
  require(download(device) == host, "the sums");
}

void check_reduce(int size) {
  const std::vector<int> host = random_numbers(size, 1000);
  const Numbers device = host;
  require(thrust::reduce(device.begin(), device.end(), 7) == std::accumulate(host.begin(), host.end(), 7), "the sum");
}

void check_select(int size) {
  const std::vector<int> host = random_numbers(size, 1000);
  const Numbers device = host;
  Numbers selected(size);
  const auto count =
      thrust::copy_if(device.begin(), device.end(), selected.begin(), IsMultipleOfThree{}) - selected.begin();
  std::vector<int> expected;
  std::copy_if(host.begin(), host.end(), std::back_inserter(expected), IsMultipleOfThree{});
  require(count == static_cast<int>(expected.size()), "the count");
  expected.resize(size);
  require(download(selected) == expected, "the selection");
}

// Thrust has no histogram of its own: this is the sparse one that is usually made of it.
void check_histogram(int size) {
  const std::vector<int> host = random_numbers(size, 200);
  std::map<int, int> tally;
  for (const int number : host) ++tally[number];

  Numbers device = host;
  Numbers bins(tally.size());
  Numbers counts(tally.size());
  thrust::sort(device.begin(), device.end());
  const auto ends = thrust::reduce_by_key(device.begin(), device.end(), thrust::constant_iterator<int>(1), bins.begin(),
                                          counts.begin());
  require(ends.first == bins.end(), "the number of bins");
  const std::vector<int> host_bins = download(bins);
  const std::vector<int> host_counts = download(counts);
  std::map<int, int> found;
  for (std::size_t index = 0; index < tally.size(); ++index) found[host_bins[index]] = host_counts[index];
  require(found == tally, "the counts");
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that fails the test, as it should
  return run(argc, argv, tile_sizes(),
             {{"sort", check_sort},
              {"merge_sort", check_merge_sort},
              {"scan", check_scan},
              {"reduce", check_reduce},
              {"select", check_select},
              {"histogram", check_histogram}});
}
