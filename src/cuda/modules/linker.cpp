#include "cuda/modules/linker.hpp"

#include "devices/budget_pause.hpp"
#include "ptx/fat_binary.hpp"
#include "ptx/marks.hpp"
#include "ptx/parser.hpp"
#include "ptx/passes/link.hpp"

namespace warpdiff::cuda_api {
namespace {

class PtxLinker {
 public:
  explicit PtxLinker(Session& session) : session_(session), architecture_(session.device().architecture()) {}

  void add(const LinkInput& input) {
    if (input.type == CU_JIT_INPUT_NVVM) throw Error("unsupported: linking LTO-IR with the driver: use nvJitLink");
    if (input.type == CU_JIT_INPUT_OBJECT || input.type == CU_JIT_INPUT_LIBRARY) {
      for (const ByteView container : ptx::containers_in(as_bytes(input.bytes))) add_container(container, input);
      return;
    }
    const Image image = image_at(input.bytes.data(), input.bytes.size());
    switch (image.kind) {
      case Image::Kind::ptx: return add_text(image.bytes, input);
      case Image::Kind::cubin: return add_text(ptx_of_cubin(session_, image.bytes), input);
      case Image::Kind::fat_binary: return add_container(as_bytes(image.bytes), input);
    }
  }

  ptx::Module link() {
    if (units_.empty()) throw Error("unsupported: a link whose inputs have no device code, or are all libraries");
    while (true) {
      ptx::Module linked = link_units();
      const std::vector<std::string> missing = undefined_symbols(linked);
      if (missing.empty()) return linked;
      if (take_member_that_defines(missing)) continue;
      if (has_device_runtime_)
        throw Error("unsupported: the linked code uses {} of the device runtime, as dynamic parallelism does",
                    missing.front());
      throw RejectedCode(kLinkFailure, fmt::format("error   : Undefined reference to '{}'", missing.front()));
    }
  }

 private:
  static constexpr CUresult kLinkFailure = CUDA_ERROR_INVALID_SOURCE;

  void add_container(ByteView container, const LinkInput& input) {
    if (ptx::is_device_runtime(container)) {
      has_device_runtime_ = true;
      return;
    }
    const std::vector<ptx::EmbeddedCode> texts = ptx::embedded_ptx(container);
    const ptx::EmbeddedCode* best = ptx::best_for(texts, architecture_);
    if (best == nullptr)
      throw Error("an input has no PTX for sm_{0}: give nvcc -gencode=arch=compute_{0},code=compute_{0}",
                  architecture_);
    add_text(best->text(), input);
  }

  void add_text(std::string_view text, const LinkInput& input) {
    ptx::Module unit = ptx::parse_module(text);
    if (!unit.compiled_for().ptx_runs_on(architecture_))
      reject_architecture(session_, CUDA_ERROR_INVALID_PTX, "the PTX is for sm_" + unit.compiled_for().name());
    input.limits.apply_to(unit);
    (input.type == CU_JIT_INPUT_LIBRARY ? library_members_ : units_).push_back(std::move(unit));
  }

  ptx::Module link_units() const try { return ptx::link(units_); } catch (const Error& failure) {
    throw RejectedCode(kLinkFailure, failure.what());
  }

  bool take_member_that_defines(const std::vector<std::string>& names) {
    const auto member = std::find_if(library_members_.begin(), library_members_.end(), [&](const ptx::Module& one) {
      return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
        const ptx::Function* function = one.find_function(name);
        const ptx::Variable* variable = one.find_variable(name);
        return (function != nullptr && function->is_defined) || (variable != nullptr && variable->linkage != "extern");
      });
    });
    if (member == library_members_.end()) return false;
    units_.push_back(std::move(*member));
    library_members_.erase(member);
    return true;
  }

  Session& session_;
  unsigned architecture_;
  std::vector<ptx::Module> units_;
  std::vector<ptx::Module> library_members_;
  bool has_device_runtime_ = false;
};

}  // namespace

std::string link_inputs(Session& session, const std::vector<LinkInput>& inputs) {
  const Compiling compiling;
  PtxLinker linker(session);
  for (const LinkInput& input : inputs) linker.add(input);
  return ptx::print_with_marks(linker.link());
}

}  // namespace warpdiff::cuda_api
