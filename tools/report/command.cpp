#include "report/command.hpp"

#include <yoke/api/error.hpp>

namespace yoke::tools {

int run_report_command(const CommandLine&) { throw Error("this command is not built yet"); }

}  // namespace yoke::tools
