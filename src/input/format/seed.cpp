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
    make_source();  // to refuse invalid JSON now
  }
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
  Seed seed(Input{});
  seed.form_ = Form::json;
  seed.contents_.assign(json.begin(), json.end());
  seed.origin_ = fmt::format("example {}: ", number);
  seed.make_source();  // to refuse invalid JSON now
  return seed;
}

std::unique_ptr<Source> Seed::make_source() const {
  if (form_ == Form::json) return make_json_source(as_text(contents_), origin_);
  if (form_ == Form::raw) return std::make_unique<RawSource>(contents_);
  return std::make_unique<StoredSource>(saved_);
}

}  // namespace warpdiff::input
