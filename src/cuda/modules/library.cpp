#include "cuda/modules/library.hpp"

#include <memory>
#include <unordered_set>

namespace warpdiff::cuda_api {
namespace {

struct Libraries {
  // An image has several Libraries if it has variables and is loaded more than once at a time.
  std::map<std::string, std::vector<std::unique_ptr<Library>>, std::less<>> by_image;
  std::unordered_set<const void*> handles;
};

// They belong to the process, since a static variable of the user's may hold a handle from case to case.
Libraries& libraries() {
  static auto* const libraries = new Libraries;  // never destroyed: static destructors may unload
  return *libraries;
}

}  // namespace

Library::Library(std::string_view image, bool is_text, unsigned architecture) : binary_(image, is_text) {
  const ptx::Module& module = binary_.ptx(architecture);
  Registry& registry = Registry::instance();
  for (const ptx::Function& function : module.functions) {
    if (!function.is_kernel || !function.is_defined) continue;
    kernels_.push_back(&registry.add_kernel(nullptr, {.binary = &binary_, .name = function.name}));
  }
  for (const ptx::Variable& variable : module.variables) {
    const bool is_in_memory = variable.space == ptx::Space::global || variable.space == ptx::Space::constant;
    // The strings of printf and assert never change, so they need no reset.
    const bool is_literal =
        variable.linkage.empty() && (variable.name.starts_with("$str") || variable.name.starts_with("__unnamed_"));
    if (!is_in_memory || is_literal || variable.linkage == "extern" || variable.size() == 0) continue;
    variables_.push_back(
        {.binary = &binary_, .name = variable.name, .size = variable.size(), .is_managed = variable.managed});
  }
  for (const Symbol& variable : variables_) registry.add_symbol(&variable, variable);
}

Library& Library::load(Session& session, std::string_view image, bool is_text) {
  auto& by_image = libraries().by_image;
  auto entry = by_image.find(image);
  if (entry == by_image.end()) entry = by_image.try_emplace(std::string(image)).first;

  // Reuse a Library even if an earlier case never unloaded it. Otherwise every case would add one more.
  std::vector<const void*>& in_use = session.libraries();
  std::vector<std::unique_ptr<Library>>& copies = entry->second;
  auto copy = std::find_if(copies.begin(), copies.end(), [&](const std::unique_ptr<Library>& one) {
    return one->variables_.empty() || std::find(in_use.begin(), in_use.end(), one.get()) == in_use.end();
  });
  if (copy == copies.end()) {
    copy = copies.emplace(copies.end(), new Library(image, is_text, session.device().architecture()));
    libraries().handles.insert(copy->get());
  }
  Library& library = **copy;
  library.reset_variables(session);
  ++library.binary_.loads();
  in_use.push_back(&library);
  return library;
}

Library* Library::find(void* handle) {
  if (!libraries().handles.contains(handle)) return nullptr;
  auto* library = static_cast<Library*>(handle);
  return library->binary_.is_unloaded() ? nullptr : library;
}

void Library::unload(Session& session) {
  --binary_.loads();
  std::vector<const void*>& in_use = session.libraries();
  if (const auto found = std::find(in_use.begin(), in_use.end(), this); found != in_use.end()) in_use.erase(found);
}

// Each load starts from the initial values.
void Library::reset_variables(Session& session) {
  if (variables_.empty()) return;
  session.result().obstacles.shared_state = "it loads a library that has variables";
  session.synchronize();
  for (const Symbol& variable : variables_) {
    const Address address = session.address_of(variable);
    const auto [entry, is_new] =
        initial_contents_.try_emplace({session.device().state().device_kind, &variable}, variable.size);
    if (is_new) {
      session.submit(Download{.to = entry->second, .from = address});
    } else {
      session.submit(Upload{.to = address, .from = entry->second});
    }
  }
}

}  // namespace warpdiff::cuda_api
