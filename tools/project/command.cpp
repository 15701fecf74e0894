#include "project/command.hpp"

#include <yoke/api/error.hpp>

namespace yoke::tools {

int run_new_command(const CommandLine&) { throw Error("this command is not built yet"); }

}  // namespace yoke::tools
