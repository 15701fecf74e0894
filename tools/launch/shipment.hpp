#pragma once

#include <filesystem>
#include <string>

#include "launch/scratch_folder.hpp"

namespace yoke::tools {

/// A program in a form that mpirun's --preload-files can copy to every host.
class Shipment {
 public:
  /// `version` is Open MPI's. Throws InputError.
  Shipment(const std::string& program, int version);
  Shipment(const Shipment&) = delete;
  Shipment& operator=(const Shipment&) = delete;
  ~Shipment();

  /// For --preload-files.
  const std::string& file() const { return file_; }
  /// Where a rank's shell finds the copy, in double quotes.
  const std::string& copy() const { return copy_; }

 private:
  void pack(const std::filesystem::path& link);

  ScratchFolder scratch_;
  std::string file_;
  std::string copy_;
  bool is_in_working_folder_ = false;
};

}  // namespace yoke::tools
