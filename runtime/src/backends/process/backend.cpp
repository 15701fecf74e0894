#include "backends/process/backend.hpp"

#include <utility>

namespace yoke::detail {
namespace {

std::shared_ptr<const ProcessBackend> chosen_backend;

}  // namespace

void use_process_backend(std::shared_ptr<const ProcessBackend> backend) {
  chosen_backend = std::move(backend);
}

std::shared_ptr<const ProcessBackend> process_backend() { return chosen_backend; }

}  // namespace yoke::detail
