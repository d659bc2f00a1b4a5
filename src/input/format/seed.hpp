// A seed input: a saved input, JSON values, or raw bytes, from which a case can be run. The search also makes
// seeds of large random cases.
#pragma once

#include <memory>

#include "input/mutate/large_source.hpp"
#include "input/values/source.hpp"
#include "support/files.hpp"

namespace warpdiff::input {

class Seed {
 public:
  enum class Form { saved, json, raw, large };

  // The extension of `name` tells JSON from raw bytes. Throws an Error for a damaged input or invalid JSON.
  Seed(Bytes contents, const fs::path& name);
  explicit Seed(Input saved) : form_(Form::saved), saved_(std::move(saved)) {}

  explicit Seed(const LargePlan& plan);

  // Any Error names the file.
  static Seed load(const fs::path& path, const Limits& limits);

  // The JSON values of a target's `.example`. Any Error says which example it is, counting from 1.
  static Seed example(std::string_view json, std::size_t number);

  // What another process needs to make the same seed.
  struct Packed {
    Form form = Form::raw;
    Bytes contents;
    std::string origin;
  };
  explicit Seed(Packed packed);
  Packed packed() const;

  // The calls that run before this one, in order.
  bool has_earlier_calls() const { return !saved_.earlier.empty() || !earlier_json_.empty(); }
  std::vector<Seed> earlier_calls() const;

  // What it must run with on the simulator, or 0 if any number will do.
  std::uint32_t multiprocessors() const {
    return form_ == Form::saved ? multiprocessors_of(saved_) : json_multiprocessors_;
  }

  Form form() const { return form_; }
  const Input& saved() const { return saved_; }  // empty for the other forms

  // A Source for one case. It must not outlive this seed.
  std::unique_ptr<Source> make_source() const;

 private:
  void check_json();

  Form form_ = Form::raw;
  Input saved_;
  Bytes contents_;
  std::string origin_;  // starts the error messages for JSON that has no file
  std::vector<std::string> earlier_json_;
  std::uint32_t json_multiprocessors_ = 0;
};

}  // namespace warpdiff::input
