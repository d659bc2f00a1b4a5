#include "input/values/source.hpp"

#include <algorithm>
#include <functional>

#include "input/values/domain.hpp"
#include "input/values/edit.hpp"
#include "input/values/enum_names.hpp"
#include "support/error.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace warpdiff::input {
namespace {

// Names are short, and each draw compares several. A loop over their letters is quicker than a call of memcmp.
bool is_same_name(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), std::equal_to<>());
}

[[noreturn, gnu::noinline]] void refuse_draw(const Limits& limits, std::size_t count, std::string_view name) {
  refuse_past(limits, kMaxDraws, fmt::format("a case makes {}, the last of {}", count_of(count, "draw"), quote(name)));
}

}  // namespace

const Value* find_value(const Input& input, const Value& wanted, std::size_t position) {
  const auto matches = [&](const Value& value) {
    return value.occurrence == wanted.occurrence && is_same_name(value.name, wanted.name);
  };
  if (position < input.values.size() && matches(input.values[position])) return &input.values[position];
  const auto found = std::find_if(input.values.begin(), input.values.end(), matches);
  return found == input.values.end() ? nullptr : &*found;
}

void StoredSource::begin(Input& record) {
  record.poison = stored_.poison;
  record.schedule = stored_.schedule;
  record.multiprocessors = multiprocessors_of(stored_);
}

void StoredSource::fill(const Domain& domain, const CaseProgress& progress, Value& value) {
  if (const Value* stored = find_value(stored_, value, progress.values.size())) {
    ++used_;
    used_sequences_ += stored->is_sequence() ? 1 : 0;
    if (!adapt(domain, *stored, value)) return;
    // No option is near another, as a clamped number is. But a clamped value may lead to other options.
    const bool has_lost_option = domain.shape == Shape::choice && stored->shape == Shape::choice && !has_changed_value_;
    has_changed_value_ = true;
    note(has_lost_option || !can_adapt(domain, *stored) ? Adaptation::ignored_values : Adaptation::changed_values);
  } else {
    make_simplest(domain, value);
    const bool was_reached = progress.comparisons <= stored_.comparisons;
    note(Adaptation::added_draws, was_reached);
    has_replaced_draw_ |= was_reached && !has_changed_value_;  // a clamped value may lead to other draws
  }
}

void StoredSource::finish(bool ran_to_end) {
  if (!ran_to_end || used_ == stored_.values.size()) return;
  note_adapted();
  // An input's arrays and strings are most of what it is worth.
  const auto sequences = std::count_if(stored_.values.begin(), stored_.values.end(), std::mem_fn(&Value::is_sequence));
  const bool has_lost_sequences = sequences != 0 && used_sequences_ == 0 && !has_changed_value_;
  note(Adaptation::ignored_values, used_ == 0 || has_replaced_draw_ || has_lost_sequences);
}

void RawSource::fill(const Domain& domain, const CaseProgress& /*progress*/, Value& value) {
  if (used_ || !value.is_sequence()) return make_simplest(domain, value);
  used_ = true;
  Value& array = domain.shape == Shape::list ? value.rows.emplace_back(empty_array(domain.type)) : value;
  note_adapted(!assign_bytes(bytes_, array));
  note_adapted(fit(domain, value));
}

void Recorder::begin(std::string_view target, Source& source) {
  source_ = &source;
  count_ = 0;
  if (!is_same_name(record_.target, target)) record_.target = target;
  record_.poison = kDefaultPoison;
  record_.schedule = 0;
  record_.multiprocessors = 0;
  record_.comparisons = 0;
  source.begin(record_);
}

const Value& Recorder::draw(const Domain& domain) {
  validate(domain);
  if (count_ == record_.values.size()) {
    if (count_ >= limits_[kMaxDraws]) refuse_draw(limits_, count_ + 1, domain.name);
    record_.values.emplace_back();
  }
  const std::span<const Value> earlier(record_.values.data(), count_);
  const auto same_name = std::find_if(earlier.rbegin(), earlier.rend(),
                                      [&](const Value& other) { return is_same_name(other.name, domain.name); });

  Value& value = record_.values[count_];
  if (!is_same_name(value.name, domain.name)) value.name = domain.name;
  value.occurrence = same_name == earlier.rend() ? 0 : same_name->occurrence + 1;
  value.shape = domain.shape;
  value.type = domain.type;
  value.option = 0;
  if (domain.extents != nullptr || value.extents.rank() != 0) [[unlikely]]
    value.extents = domain.extents != nullptr ? *domain.extents : Extents();
  value.clear();
  source_->fill(domain, {.values = earlier, .comparisons = record_.comparisons}, value);
  if (domain.enum_spelling != nullptr || value.enum_names) value.enum_names = enum_names_of(domain);
  ++count_;
  return value;
}

Input Recorder::snapshot() const {
  Input input = record_;
  input.values.resize(count_);
  return input;
}

}  // namespace warpdiff::input
