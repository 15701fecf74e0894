#include "report/command.hpp"

#include <cerrno>
#include <iostream>
#include <system_error>

#include <yoke/api/error.hpp>

#include "report/page_data.hpp"
#include "simulation/files.hpp"

namespace yoke::tools {
namespace {

constexpr char empty_page[] =
#include "report_page.inc"
    ;
constexpr std::string_view place_of_runs = "\"runs\"</script>";

/// With no '<' left, nothing in a string can end the script element or start a comment.
std::string escaped_for_script(std::string_view json) {
  std::string escaped;
  for (const char character : json) {
    if (character == '<') {
      escaped += "\\u003c";
    } else {
      escaped += character;
    }
  }
  return escaped;
}

std::string page_of(const std::vector<std::string>& reports) {
  std::string runs;
  for (const std::string& path : reports) {
    if (!runs.empty()) runs += ',';
    runs += escaped_for_script(page_data(read_file(path), path));
  }
  std::string page = empty_page;
  return page.replace(page.find(place_of_runs), place_of_runs.size(), '[' + runs + "]</script>");
}

}  // namespace

int run_report_command(const CommandLine& line) {
  if (line.output) {
    check_output(*line.output, line.files);
    replace_file(*line.output, page_of(line.files));
  } else if (!(std::cout << page_of(line.files) << std::flush)) {
    throw Error("cannot write the page to stdout: " + std::generic_category().message(errno));
  }
  return 0;
}

}  // namespace yoke::tools
