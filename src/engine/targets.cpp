#include "engine/targets.hpp"

#include <set>

#include <warpdiff/detail/bridge.hpp>

#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff {
namespace {

std::vector<engine::Target>& registered() {
  static std::vector<engine::Target> all;
  return all;
}

}  // namespace

bool detail::add_target(const char* name, void (*body)(Case&)) {
  registered().push_back({name, body});
  return true;
}

namespace engine {

const std::vector<Target>& targets() {
  if (registered().empty()) throw Error("the program has no targets: register one with WARPDIFF_TARGET(function)");
  std::set<std::string_view> names;
  for (const Target& target : registered()) {
    if (!names.insert(target.name).second) throw Error("the program has two targets named {}", target.name);
  }
  return registered();
}

const Target& target_named(std::string_view name) {
  for (const Target& target : targets()) {
    if (target.name == name) return target;
  }
  throw Error("the program has no target {}; it has {}", quote(name), target_names());
}

std::string target_names() {
  std::string names;
  for (const Target& target : targets()) names += (names.empty() ? "" : ", ") + target.name;
  return names;
}

}  // namespace engine
}  // namespace warpdiff
