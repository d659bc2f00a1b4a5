// Saves inputs for the targets of planted.cu.
#pragma once

#include "sandbox.hpp"

namespace warpdiff::test {

// The one text on which planted_hostile fails.
inline const std::string kHostileValues =
    R"({"text": {"hex": "3c2f7363726970743e3c622069643d22706c616e746564223e5d5d3e2722297465787422202a2f20071b5b33316dffe280ae0d0a5c"}})";

class Planted : public OnEachDevice {
 protected:
  // In a folder that is named after the target.
  std::string save(const std::string& target, const std::string& values, const std::string& name = "input") const {
    std::string file = "my inputs/" + target + "/" + name + ".json";
    write(file, values);
    return file;
  }

  Ran command(const std::string& name, const Words& more, const std::string& program_name = "planted") const {
    return tool(Words{name, program(program_name), "--device", device(), "--out", "my out"} + more);
  }
};

// Only printable ASCII and the ends of lines.
inline bool is_plain(std::string_view text) {
  return std::all_of(text.begin(), text.end(),
                     [](char letter) { return letter == '\n' || (letter >= ' ' && letter <= '~'); });
}

}  // namespace warpdiff::test
