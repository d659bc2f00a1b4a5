#include "results/findings/finding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/hash.hpp"

namespace warpdiff {
namespace {

std::string id_at(const Finding& finding, std::uint64_t key, std::string_view target) {
  const std::uint64_t hash = stable_hash(target, key + (finding.is_warning ? 1 : 0));
  return fmt::format("{}-{:06x}", name_of(finding.kind), hash & 0xffffff);
}

std::uint64_t key_with_sort(const Finding& finding) {
  return finding.sort == MismatchSort::none ? finding.place.key : stable_hash(name_of(finding.sort), finding.place.key);
}

template <class Items, class Item>
bool is_among(const Items& items, const Item& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

}  // namespace

std::string Finding::id(std::string_view target) const {
  if (suppressed_by.empty()) return id_at(*this, key_with_sort(*this), target);
  if (has_id(suppressed_by, target)) return suppressed_by;
  return id_at(*this, stable_hash(suppressed_by, key_with_sort(*this)), target);
}

std::vector<std::string> Finding::all_ids(std::string_view target) const {
  std::vector<std::uint64_t> keys{key_with_sort(*this)};
  const auto add = [&](std::uint64_t key) {
    if (!is_among(keys, key) && !(is_beside_wrong_value && key == place.key)) keys.push_back(key);
  };
  add(place.shared_key);
  add(place.instance.key);
  for (const Instance& one : more_instances) add(one.key);
  std::vector<std::string> ids(keys.size());
  std::transform(keys.begin(), keys.end(), ids.begin(), [&](std::uint64_t key) { return id_at(*this, key, target); });
  if (sort == MismatchSort::last_bits) ids.push_back(id_of_larger_error(target));
  return ids;
}

std::string Finding::id_of_larger_error(std::string_view target) const {
  if (sort != MismatchSort::last_bits) return {};
  return id_at(*this, stable_hash(name_of(MismatchSort::value), place.key), target);
}

bool Finding::has_id(std::string_view stored, std::string_view target) const {
  return is_among(all_ids(target), stored);
}

std::vector<Instance> Finding::instances() const {
  std::vector<Instance> all{place.instance};
  all.insert(all.end(), more_instances.begin(), more_instances.end());
  return all;
}

bool Finding::is_at(const Place& where) const {
  const Instance& instance = where.instance;
  return place.key == where.key &&
         (instance.kernel.empty() || instance == place.instance || is_among(more_instances, instance));
}

bool add_or_merge(std::vector<Finding>& findings, const Finding& finding) {
  Finding* same = find_same_bug(findings, finding);
  if (same == nullptr) {
    findings.push_back(finding);
    return true;
  }
  const std::size_t count = same->more_instances.size();
  gather_instances(same->more_instances, finding);
  std::erase(same->more_instances, same->place.instance);
  return same->more_instances.size() != count;
}

void gather_instances(std::vector<Instance>& instances, const Finding& finding) {
  const auto add = [&](const Instance& one) {
    if (!one.kernel.empty() && !is_among(instances, one)) instances.push_back(one);
  };
  add(finding.place.instance);
  for (const Instance& one : finding.more_instances) add(one);
}

std::vector<std::string> kernels_of(const std::vector<Instance>& instances) {
  std::vector<std::string> kernels;
  for (const Instance& one : instances) {
    const std::string name = one.other_kernel.empty() ? one.kernel : one.kernel + " with " + one.other_kernel;
    if (!name.empty() && !is_among(kernels, name)) kernels.push_back(name);
  }
  return kernels;
}

bool may_run_unguarded(const std::vector<Finding>& findings) {
  return std::all_of(findings.begin(), findings.end(), [](const Finding& finding) {
    switch (finding.kind) {
      case Kind::mismatch:
      case Kind::uninitialized_read:
      case Kind::data_race:
      case Kind::host_crash: return true;
      case Kind::cuda_error: return finding.side == Side::host;
      // A copy that is out of bounds counts too, since a hang that follows it is not reported.
      case Kind::out_of_bounds:
      case Kind::misaligned_access:
      case Kind::barrier_divergence:
      case Kind::wrapped_offset:
      case Kind::invalid_launch:
      case Kind::hang:
      case Kind::assertion: break;
    }
    return finding.is_warning;
  });
}

Finding host_finding(Kind kind, std::string_view what, std::string message) {
  return {.kind = kind, .place = named_place(what), .message = std::move(message), .side = Side::host};
}

}  // namespace warpdiff
