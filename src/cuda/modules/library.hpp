// A cudaLibrary_t: device code that a program loads while it runs. A target loads it again in every case, so a Library
// is kept and reused, and each image is parsed and compiled only once.
#pragma once

#include "cuda/session/session.hpp"

namespace warpdiff::cuda_api {

class Library {
 public:
  // From PTX text or a fat binary's container. Throws an Error if the device cannot run it.
  static Library& load(Session& session, std::string_view image, bool is_text);

  // A handle is a Library's address. Null unless that Library is loaded.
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
