// The module's entry point, and how exceptions cross between the two languages.
#include "bindings.hpp"
#include "ptx/assembler.hpp"

namespace warpdiff::python {
namespace {

// Both live as long as the process.
PyObject* case_ended_type = nullptr;
PyObject* error_type = nullptr;

// Within a case, an Error is put into its result, so that no `except` of the user's can hide it.
void translate_exception(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const CaseEnded&) {
    PyErr_SetNone(case_ended_type);
  } catch (const Error& failure) {
    CaseRun* run = CaseRun::current();
    if (run == nullptr) return PyErr_SetString(error_type, failure.what());
    const cuda_api::SessionLock lock;
    run->state().result.give_up(failure.what());
    PyErr_SetNone(case_ended_type);
  }
}

void bind_all(nb::module_& module) {
  case_ended_type = PyErr_NewException("warpdiff._engine.CaseEnded", PyExc_BaseException, nullptr);
  error_type = PyErr_NewException("warpdiff._engine.Error", PyExc_BaseException, nullptr);
  module.attr("CaseEnded") = nb::handle(case_ended_type);
  module.attr("Error") = nb::handle(error_type);
  nb::register_exception_translator(translate_exception);
  module.def("refuse", [](std::string_view why) { throw Error("{}", why); });
  module.def("ptxas_command", ptx::ptxas_command);
  module.attr("CUDA_VERSION") = CUDART_VERSION;
  for (const auto bind : {bind_worker, bind_draws, bind_comparisons, bind_device, bind_memory, bind_kernels})
    bind(module);
}

}  // namespace
}  // namespace warpdiff::python

NB_MODULE(_engine, module) {           // NOLINT: nanobind's macro
  nanobind::set_leak_warnings(false);  // the package's constants may outlive the interpreter's clean-up
  warpdiff::python::bind_all(module);
}
