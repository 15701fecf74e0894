#pragma once

// Between yoke's threads and Python's. A thread that holds the GIL never waits for one of yoke's,
// which may itself be waiting for the GIL to decode Parquet.

#include <string>
#include <string_view>
#include <utility>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "cells/layout.hpp"

/// In place of nanobind's own. Names and arguments need not be UTF-8, and cross as os.fsdecode has
/// them.
template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle text, std::uint32_t, cleanup_list*) noexcept {
    const object encoded = steal(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(PyBytes_AsString(encoded.ptr()),
                 static_cast<std::size_t>(PyBytes_Size(encoded.ptr())));
    return true;
  }
  static handle from_cpp(const std::string& text, rv_policy, cleanup_list*) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};

namespace yoke::python {

namespace nb = nanobind;

/// Rows on their way to Python.
struct CellBatch {
  detail::HostBatch rows = detail::HostBatch();
};

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes bytes_of(std::string_view view) { return nb::bytes(view.data(), view.size()); }

auto without_gil(const auto& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// Throws an Error or an InputError with the exception's message. Call with the GIL.
[[noreturn]] void throw_as_error(const nb::python_error& error);

/// For yoke's threads. `work` must let no Python object out.
auto with_gil(const auto& work) {
  const nb::gil_scoped_acquire acquired;
  try {
    return work();
  } catch (const nb::python_error& error) {
    throw_as_error(error);
  }
}

/// A function of one of the package's modules.
inline nb::object function_in(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

/// Takes over what a pyarrow.RecordBatch exports. The result needs no GIL.
detail::ArrowOwner<ArrowArray> take_array(nb::handle batch);
/// For Arrow's PyCapsule interface.
nb::capsule capsule_of(detail::ArrowOwner<ArrowArray> array);

}  // namespace yoke::python
