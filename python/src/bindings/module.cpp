#include "bindings/bindings.hpp"
#include "tooling/basics.hpp"

namespace yoke::python {
namespace {

template <class Thrown>
nb::object bind_error(nb::module_& module, const char* name, nb::handle base) {
  nb::object type =
      nb::steal(PyErr_NewException(("yoke." + std::string(name)).c_str(), base.ptr(), nullptr));
  module.attr(name) = type;
  const auto translate = [](const std::exception_ptr& thrown, void* raised) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Thrown& error) {
      PyErr_SetObject(static_cast<PyObject*>(raised), nb::cast(std::string(error.what())).ptr());
    }
  };
  nb::register_exception_translator(translate, type.ptr());
  return type;
}

}  // namespace

NB_MODULE(_core, module) {
  // A traceback that is still alive at exit may hold datasets.
  nb::set_leak_warnings(false);
  bind_error<InputError>(module, "InputError", bind_error<Error>(module, "Error", PyExc_Exception));
  module.def("printable", [](const std::string& text) { return detail::printable(text); });
  nb::class_<Run>(module, "Run")
      .def(nb::init<std::vector<std::string>, std::vector<std::string>>())
      .def("wait_for_driver", &Run::wait_for_driver)
      .def("finish", &Run::finish);
  bind_cells(module);
  bind_sources(module);
  bind_jobs(module);
  bind_child(module);
}

}  // namespace yoke::python
