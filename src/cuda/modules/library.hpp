// Device code that a program loads as it runs. Targets do so in every case, so each image is parsed and compiled once.
#pragma once

#include "cuda/session/session.hpp"

namespace warpdiff::cuda_api {

class Library {
 public:
  // From PTX text or a fat binary's container. Throws an Error if the device cannot run it.
  static Library& load(Session& session, std::string_view image, bool is_text);

  // Null unless the handle is the address of one that is loaded.
  static Library* find(void* handle);

  void unload(Session& session);

  const std::vector<Kernel*>& kernels() const { return kernels_; }
  const std::vector<Symbol>& variables() const { return variables_; }

 private:
  Library(std::string_view image, bool is_text, unsigned architecture);

  void reset_variables(Session& session);

  FatBinary binary_;
  std::vector<Kernel*> kernels_;
  std::vector<Symbol> variables_;
  std::map<std::pair<DeviceKind, const Symbol*>, Bytes> initial_contents_;
};

}  // namespace warpdiff::cuda_api
