// Makes saved inputs for the target `branches` of targets/corpus.cu.
#pragma once

#include "input/format/file_format.hpp"
#include "sandbox.hpp"

namespace warpdiff::test {

class CorpusSandbox : public Sandbox {
 protected:
  static constexpr int kFailing = 4;
  static constexpr int kDiscarded = 5;

  // From one that the tool saved, so that it has the real format.
  void save(const std::string& name, int bits, int salt = 0, const std::string& reproduces = "") {
    if (model_.values.empty()) {
      write(".model.json", R"({"bits": 4, "salt": 0})");
      tool({"shrink", program("corpus_targets"), ".model.json", "--target", "branches", "--device", "sim", "--out",
            ".model-out", "-o", ".model"});
      model_ = input::decode(read_file(path(".model")));
    }
    input::Input input = model_;
    input.reproduces = reproduces;
    std::memcpy(input.values.at(0).data.data(), &bits, sizeof bits);
    std::memcpy(input.values.at(1).data.data(), &salt, sizeof salt);
    write(name, as_text(input::encode(input)));
  }

 private:
  input::Input model_;
};

}  // namespace warpdiff::test
