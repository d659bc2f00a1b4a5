#include "input/format/seed.hpp"

#include <strings.h>

#include "input/format/file_format.hpp"
#include "input/format/json_values.hpp"
#include "support/error.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace warpdiff::input {

Seed::Seed(Bytes contents, const fs::path& name) {
  if (has_magic_number(contents)) {
    form_ = Form::saved;
    saved_ = decode(contents);
    return;
  }
  contents_ = std::move(contents);
  if (strcasecmp(name.extension().c_str(), ".json") == 0) {
    form_ = Form::json;
    check_json();
  }
}

Seed::Seed(const LargePlan& plan) : form_(Form::large), contents_(sizeof plan) {
  std::memcpy(contents_.data(), &plan, sizeof plan);
}

Seed Seed::load(const fs::path& path, const Limits& limits) {
  std::error_code unknown_size;
  const std::uintmax_t size = fs::file_size(path, unknown_size);
  if (size > limits[kMaxInputSize] && !unknown_size)
    refuse_past(limits, kMaxInputSize, fmt::format("{} has {}", path.string(), count_of(size, "byte")));
  Bytes contents = read_file(path);
  try {
    return {std::move(contents), path};
  } catch (const Error& failure) {
    throw Error("{}: {}", path.string(), failure.what());
  }
}

Seed Seed::example(std::string_view json, std::size_t number) {
  return Seed(Packed{
      .form = Form::json, .contents = {json.begin(), json.end()}, .origin = fmt::format("example {}: ", number)});
}

Seed::Seed(Packed packed) : form_(packed.form), origin_(std::move(packed.origin)) {
  if (form_ == Form::saved) {
    saved_ = decode(packed.contents);
    return;
  }
  contents_ = std::move(packed.contents);
  if (form_ == Form::json) check_json();
}

Seed::Packed Seed::packed() const {
  return {.form = form_, .contents = form_ == Form::saved ? encode(saved_) : contents_, .origin = origin_};
}

std::vector<Seed> Seed::earlier_calls() const {
  std::vector<Seed> calls(saved_.earlier.begin(), saved_.earlier.end());
  for (const std::string& json : earlier_json_) {
    calls.emplace_back(Packed{.form = Form::json,
                              .contents = {json.begin(), json.end()},
                              .origin = fmt::format("{}$earlier[{}]: ", origin_, calls.size())});
  }
  for (Seed& call : calls)
    (form_ == Form::saved ? call.saved_.multiprocessors : call.json_multiprocessors_) = multiprocessors();
  return calls;
}

// Refuses invalid JSON before any case runs.
void Seed::check_json() {
  JsonOutline outline = outline_of_json(as_text(contents_), origin_);
  earlier_json_ = std::move(outline.earlier_calls);
  json_multiprocessors_ = outline.multiprocessors;
  earlier_calls();
}

std::unique_ptr<Source> Seed::make_source() const {
  if (form_ == Form::json) return make_json_source(as_text(contents_), origin_, json_multiprocessors_);
  if (form_ == Form::large) return std::make_unique<LargeSource>(load_unaligned<LargePlan>(contents_.data()));
  if (form_ == Form::raw) return std::make_unique<RawSource>(contents_);
  return std::make_unique<StoredSource>(saved_);
}

}  // namespace warpdiff::input
