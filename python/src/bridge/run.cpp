#include "bridge/run.hpp"

#include <utility>

#include <fmt/core.h>

#include "bridge/function_backend.hpp"
#include "tooling/ranks.hpp"

namespace yoke::python {
namespace {

detail::Settings configure(const detail::Options& options) {
  detail::Settings settings = detail::load_settings(options.config_files, options.assignments);
  settings.nccl.enabled = false;
  if (settings.debug.job == 0 && settings.debug.items != detail::DebugRun().items) {
    settings.debug.job = 1;
    settings.checkpoint_dir.clear();
  }
  return settings;
}

}  // namespace

Run::Run(std::vector<std::string> command_line, std::vector<std::string> child_command) {
  if (running_driver) throw Error("yoke.main was called inside a driver");
  detail::use_process_backend(make_function_backend(std::move(child_command)));
  // Code that is pickled by one version of Python loads in no other.
  detail::add_to_signature(fmt::format("Python, {}.{}", PY_MAJOR_VERSION, PY_MINOR_VERSION));
  exit_code_ = std::async(std::launch::async, &Run::run_rank, this, std::move(command_line));
}

int Run::run_rank(std::vector<std::string> command_line) {
  bool has_started = false;
  bool has_printed_error = false;
  const auto drive = [&](Cluster& cluster) {
    has_started = true;
    started_.set_value(std::make_shared<Driver>(
        Driver{&dynamic_cast<detail::DriverSession&>(untyped(cluster)), detail::drivers_hosts}));
    const Ending ending = ended_.get_future().get();
    if (ending.error.empty()) return ending.exit_code;
    has_printed_error = true;
    if (ending.exit_code == 2) throw InputError(ending.error);
    throw Error(ending.error);
  };
  detail::Program program{std::move(command_line), drive, configure};
  program.take_error = [&](const std::string& error) {
    if (!has_printed_error) detail::print_notice(error);
  };
  const int exit_code = detail::run_program(program);
  if (!has_started) started_.set_value(nullptr);
  return exit_code;
}

bool Run::wait_for_driver() {
  running_driver = without_gil([&] { return started_.get_future().get(); });
  return running_driver != nullptr;
}

int Run::finish(int exit_code, const std::string& error) {
  std::shared_ptr<const Driver> driver = std::exchange(running_driver, nullptr);
  std::vector<std::shared_ptr<void>> objects;
  for (const auto& held : std::exchange(held_objects, {})) {
    if (const auto object = held.lock()) objects.push_back(std::exchange(*object, nullptr));
  }
  return without_gil([&] {
    // The driver may have left threads behind that are using the session.
    while (driver.use_count() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    objects.clear();
    driver.reset();
    ended_.set_value({exit_code, error});
    return exit_code_.get();
  });
}

std::shared_ptr<const Run::Driver> Run::current_driver() {
  if (!running_driver)
    throw Error("datasets and jobs exist only inside the driver that yoke.main runs");
  return running_driver;
}

std::shared_ptr<std::shared_ptr<void>> Run::hold(std::shared_ptr<void> object) {
  std::shared_ptr<std::shared_ptr<void>> held(
      new std::shared_ptr<void>(std::move(object)),
      [](const std::shared_ptr<void>* dropped) { without_gil([&] { delete dropped; }); });
  if (held_objects.size() == held_objects.capacity())
    std::erase_if(held_objects, [](const auto& it) { return it.expired(); });
  held_objects.push_back(held);
  return held;
}

}  // namespace yoke::python
