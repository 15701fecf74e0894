#include "bridge/interpreter.hpp"

#include <yoke/api/error.hpp>

namespace yoke::python {

void throw_as_error(const nb::python_error& error) {
  const auto message = nb::cast<std::string>(nb::str(error.value()));
  if (error.matches(function_in("yoke._core", "InputError"))) throw InputError(message);
  throw Error(message);
}

detail::ArrowOwner<ArrowArray> take_array(nb::handle batch) {
  const auto capsule = nb::cast<nb::capsule>(batch.attr("__arrow_c_array__")()[1]);
  auto& exported = *static_cast<ArrowArray*>(capsule.data("arrow_array"));
  detail::ArrowOwner<ArrowArray> taken;
  static_cast<ArrowArray&>(taken) = std::exchange(exported, {});
  return taken;
}

nb::capsule capsule_of(detail::ArrowOwner<ArrowArray> array) {
  using Owner = detail::ArrowOwner<ArrowArray>;
  return nb::capsule(new Owner(std::move(array)), "arrow_array",
                     [](void* held) noexcept { delete static_cast<Owner*>(held); });
}

}  // namespace yoke::python
