#include "launch/shipment.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "launch/open_mpi.hpp"
#include "launch/processes.hpp"

namespace yoke::tools {

Shipment::Shipment(const std::string& program, int version) {
  const std::filesystem::path found = find_program(program);
  if (found.empty())
    throw InputError(fmt::format("cannot ship '{}': there is no such program here", program));
  // mpirun splits a path at commas, and unpacks a file by what follows a dot in its name.
  std::string name = found.filename();
  std::ranges::replace_if(
      name, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '-'; }, '_');
  const std::filesystem::path link = scratch_.path() / name;
  std::filesystem::create_symlink(std::filesystem::absolute(found), link);
  if (version > 4) {
    pack(link);
    return;
  }
  // Open MPI 4 keeps the whole path of a file that it has copied.
  file_ = link;
  copy_ = "$OMPI_FILE_LOCATION" + file_;
}

Shipment::~Shipment() {
  std::error_code ignored;
  if (is_in_working_folder_) std::filesystem::remove(file_, ignored);
}

/// Open MPI 5.0 fails on all but a tar archive that lies in the working folder, and whose files are
/// below a folder. It knows one by ".tar" at the first dot, so the archive's name can be hidden.
void Shipment::pack(const std::filesystem::path& link) {
  const std::filesystem::path& folder = scratch_.path();
  const std::string member = folder.filename() / link.filename();
  const std::string archive = folder / "program.tar";
  const std::string complaint =
      output_of({"tar", "-chf", archive, "-C", folder.parent_path(), member});
  if (!complaint.empty()) {
    throw InputError(fmt::format("cannot pack the program to ship it: {}",
                                 complaint.substr(0, complaint.find('\n'))));
  }
  file_ = ".tar-" + folder.filename().string();
  std::error_code error;
  std::filesystem::create_symlink(archive, file_, error);
  if (error) {
    throw InputError(fmt::format(
        "under Open MPI 5, --ship must put a link in the working folder, and cannot: {}; start in "
        "a folder that you may write to",
        error.message()));
  }
  is_in_working_folder_ = true;
  copy_ = "$PMIX_SERVER_TMPDIR/" + member;
}

}  // namespace yoke::tools
