// Where a case's values come from. A value is made when it is drawn, because only then is its domain known.
#pragma once

#include <span>

#include "input/values/input.hpp"
#include "support/limits.hpp"

namespace warpdiff::input {

// What a case has drawn and passed so far.
struct Progress {
  std::span<const Value> values;
  std::uint64_t comparisons = 0;
};

// Serves one case.
class Source {
 public:
  virtual ~Source() = default;

  // Sets the record's poison and schedule.
  virtual void begin(Input& /*record*/) {}

  // `value` has its name, shape and type, and receives contents that the domain admits.
  virtual void fill(const Domain& domain, const Progress& progress, Value& value) = 0;

  virtual void finish(bool /*ran_to_end*/) {}

  // Whether the case got other values than the source held.
  bool adapted() const { return adapted_; }

 protected:
  void note_adapted(bool changed = true) { adapted_ |= changed; }

 private:
  bool adapted_ = false;
};

// The stored value for a draw. Targets seldom change, so the draw's own position is tried first.
const Value* find_value(const Input& input, const Value& wanted, std::size_t position);

// A saved input, adapted where the target has changed since.
class StoredSource : public Source {
 public:
  explicit StoredSource(const Input& stored) : stored_(stored) {}
  void begin(Input& record) override;
  void fill(const Domain& domain, const Progress& progress, Value& value) override;
  void finish(bool ran_to_end) override { note_adapted(ran_to_end && used_ != stored_.values.size()); }

 private:
  const Input& stored_;
  std::size_t used_ = 0;
};

// Any file's bytes, as the first string or array, or as the one row of a list.
class RawSource : public Source {
 public:
  explicit RawSource(ByteView bytes) : bytes_(bytes) {}
  void fill(const Domain& domain, const Progress& progress, Value& value) override;
  void finish(bool ran_to_end) override { note_adapted(ran_to_end && !used_); }

 private:
  ByteView bytes_;
  bool used_ = false;
};

// Builds the input of one case after another, reusing its memory.
class Recorder {
 public:
  // `limits` must live as long as this does.
  explicit Recorder(const Limits& limits = default_limits()) : limits_(limits) {}

  void begin(std::string_view target, Source& source);
  const Value& draw(const Domain& domain);
  void pass_comparison() { ++record_.comparisons; }
  void end() { record_.values.resize(count_); }

  // Its settings are valid from `begin`, its values from `end`.
  const Input& record() const { return record_; }

  // The input so far, for a case that will never end.
  Input snapshot() const;

 private:
  const Limits& limits_;
  Source* source_ = nullptr;
  Input record_;
  std::size_t count_ = 0;
};

}  // namespace warpdiff::input
