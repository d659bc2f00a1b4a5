#include "harness/confirm/case_history.hpp"

#include <algorithm>
#include <utility>

#include "input/format/file_format.hpp"

namespace warpdiff::harness {

void CaseHistory::add(const input::Input& input) {
  constexpr std::size_t kMostBytes = 8 << 20;  // of each part
  constexpr std::size_t kMostLatest = 1024;
  constexpr double kFirstSeconds = 10;  // running them all again takes about as long
  Bytes encoded = input::encode(input);
  ++added_;
  const bool is_among_first = latest_.empty() && first_bytes_ + encoded.size() <= kMostBytes &&
                              first_.size() < input::kMostEarlierCalls / 2 && stopwatch_.seconds() < kFirstSeconds;
  if (is_among_first) {
    first_bytes_ += encoded.size();
    first_.push_back(std::move(encoded));
    return;
  }
  latest_bytes_ += encoded.size();
  latest_.push_back(std::move(encoded));
  while (latest_.size() > kMostLatest || (latest_bytes_ > kMostBytes && latest_.size() > 1)) {
    latest_bytes_ -= latest_.front().size();
    latest_.pop_front();
  }
}

std::vector<input::Input> CaseHistory::first(std::size_t count) const { return range(0, std::min(count, size())); }

std::vector<input::Input> CaseHistory::latest(std::size_t count) const {
  return range(size() - std::min(count, size()), size());
}

std::vector<input::Input> CaseHistory::repeated() const {
  constexpr std::size_t kMostRepeatedBytes = 16 << 20;
  if (first_.empty() || added_ + skipped_ == size()) return {};
  const std::vector<input::Input> once = first(first_.size());
  const auto count = std::min<std::uint64_t>(
      {2 * (added_ + skipped_), input::kMostEarlierCalls, kMostRepeatedBytes * first_.size() / first_bytes_});
  std::vector<input::Input> inputs;
  inputs.reserve(count);
  while (inputs.size() < count) inputs.push_back(once[inputs.size() % once.size()]);
  return inputs;
}

std::vector<input::Input> CaseHistory::range(std::size_t begin, std::size_t end) const {
  std::vector<input::Input> inputs;
  inputs.reserve(end - begin);
  for (std::size_t index = begin; index < end; ++index)
    inputs.push_back(input::decode(index < first_.size() ? first_[index] : latest_[index - first_.size()]));
  return inputs;
}

}  // namespace warpdiff::harness
