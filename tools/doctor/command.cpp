#include "doctor/command.hpp"

#include <yoke/api/error.hpp>

namespace yoke::tools {

int run_doctor_command(const detail::Options&) {
  throw Error("this command is not built yet");
}

}  // namespace yoke::tools
