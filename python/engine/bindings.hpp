// What the files of the module warpdiff._engine share. Each adds its functions to the module, and _engine.pyi describes
// them all. Memory is passed by its address, so that the module knows nothing of NumPy or PyTorch.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <warpdiff/warpdiff.hpp>

#include "harness/run/case_run.hpp"
#include "support/error.hpp"

namespace warpdiff::python {

namespace nb = nanobind;
using harness::CaseEnded;
using harness::CaseRun;

void bind_worker(nb::module_& module);
void bind_draws(nb::module_& module);
void bind_comparisons(nb::module_& module);
void bind_device(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_kernels(nb::module_& module);

// The settings of the job that loaded the user's file.
Settings& job_settings();

// Called as each case begins. Lets the summary say if the user's file has asked for the size of the simulated GPU.
void repeat_questions_of_import(CaseRun& run);

// Throws an Error if this thread is not running a case. `what` is such as "a draw".
inline CaseRun& running_case(std::string_view what) {
  if (CaseRun::current() != nullptr) return *CaseRun::current();
  throw Error("unsupported: {} outside a target, as while the file is imported or on another thread", what);
}

// Runs `body(session)`, and ends the case if it has stopped, before or during that.
template <class Body>
auto in_session(std::string_view what, Body body) {
  CaseRun& run = running_case(what);
  const cuda_api::SessionLock lock;
  if (run.result().stopped) throw CaseEnded{};
  return body(run.session());
}

// A shape, its strides and an offset, all in elements.
using LayoutTuple = std::tuple<std::vector<std::int64_t>, std::vector<std::int64_t>, std::size_t>;

inline TensorLayout layout_from(const LayoutTuple& layout) {
  return {.shape = std::get<0>(layout), .strides = std::get<1>(layout), .offset = std::get<2>(layout)};
}

template <class T = void>
T* at_address(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

}  // namespace warpdiff::python
