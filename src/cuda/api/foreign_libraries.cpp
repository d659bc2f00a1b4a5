#include "cuda/api/foreign_libraries.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "cuda/api/entry.hpp"
#include "cuda/api/loaded_libraries.hpp"
#include "cuda/api/npp_imports.hpp"
#include "cuda/blas/resolve.hpp"
#include "has_cublas.hpp"

namespace warpdiff::cuda_api {
namespace {

struct LibraryFunction {
  const char* library;
  const char* name;

  // Whether cuda/blas/ decides where its calls go.
  bool is_of_stand_ins() const { return kHasCublas && std::string_view(library).starts_with("cuBLAS"); }
};

constexpr LibraryFunction kLibraryFunctions[]{
#define WARPDIFF_FOREIGN_LIBRARY_FUNCTION(library, function) {#library, #function},
#include "cuda/api/foreign_library_functions.inc"
#undef WARPDIFF_FOREIGN_LIBRARY_FUNCTION
};

// A global, since the C API offers no other place for it: a static initialiser may open a library.
constinit std::optional<LibraryFunction> outside_opener;  // the latest that was called while no case was running
constinit bool is_any_library_open = false;

const LibraryFunction* find_library_function(std::string_view name) {
  static const auto& by_name = *[] {
    auto* all = new std::unordered_map<std::string_view, const LibraryFunction*>;
    for (const LibraryFunction& function : kLibraryFunctions) all->emplace(function.name, &function);
    return all;
  }();
  const auto found = by_name.find(name);
  return found != by_name.end() ? found->second : nullptr;
}

std::string describe_refusal(const LibraryFunction& function) {
  return fmt::format("unsupported {} call on the simulator: {}", function.library, function.name);
}

// In each of these libraries, 0 is success and 1 is not.
int return_library_failure() { return 1; }

// For a function that creates a handle, or any of a library without handles. `real` may be null.
void* resolve_opener(const LibraryFunction& opener, void* real) {
  if (Session::current() == nullptr && real != nullptr) {
    outside_opener = opener;
    is_any_library_open = true;
    return real;
  }
  const cudaError_t status = enter(opener.name, [&](Session& session) {
    if (session.device().real_cuda() == nullptr) throw Error("{}", describe_refusal(opener));
    if (real == nullptr) throw Error("{} needs {} to be linked as a shared library", opener.name, opener.library);
    is_any_library_open = true;
    session.prepare_to_forward(opener.name);
    return cudaSuccess;
  });
  return status == cudaSuccess ? real : reinterpret_cast<void*>(return_library_failure);
}

}  // namespace

void* resolve_library_function(const char* name, StubFrame& frame) {
  const LibraryFunction* function = find_library_function(name);
  if (function == nullptr) {
    void* real = real_npp_function(name);
    return real != nullptr ? resolve_opener({"NPP", name}, real) : nullptr;
  }
  if constexpr (kHasCublas) {
    if (function->is_of_stand_ins()) return blas::resolve_function(name, frame);
  }
  return resolve_opener(*function, dlsym(RTLD_NEXT, name));
}

bool may_open_library() {
  static constinit std::uint64_t asked_at = 0;  // these lookups take longer than a small case
  static constinit bool answer = false;
  const std::uint64_t changes = LoadedLibraries::instance().changes();
  if (std::exchange(asked_at, changes) == changes) return answer;
  answer = std::ranges::any_of(kLibraryFunctions, [](const LibraryFunction& function) {
    return !function.is_of_stand_ins() && dlsym(RTLD_NEXT, function.name) != nullptr;
  });
  return answer;
}

const std::string& private_runtime_problem() { return LoadedLibraries::instance().private_runtime_problem(); }

bool has_opened_library() { return is_any_library_open; }

std::string why_kernels_are_hidden() {
  if (!outside_opener) return private_runtime_problem();
  return fmt::format("the program has called {}, and the kernels of {} run only on a GPU", outside_opener->name,
                     outside_opener->library);
}

}  // namespace warpdiff::cuda_api
