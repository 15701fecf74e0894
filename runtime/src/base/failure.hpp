#pragma once

#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include <yoke/api/error.hpp>
#include <yoke/scheduler/job/fault.hpp>

namespace yoke::detail {

/// The device cannot do this job: it is too small, or the program has no code for it. It sits the
/// job out.
class DeviceUnfit : public Error {
 public:
  using Error::Error;
};

/// A kernel ended without having run the job's code, or a child process could not load it. The
/// device sits the job out, with a notice.
class KernelIncomplete : public DeviceUnfit {
 public:
  using DeviceUnfit::DeviceUnfit;
};

/// An item does not fit in the device's memory even alone, and another device may have more.
class ItemTooLarge : public Error {
 public:
  using Error::Error;
};

/// The device is broken, and is retired for the rest of the run.
class DeviceFailure : public Error {
 public:
  using Error::Error;
};

/// So is every other GPU of the process, and the items may be to blame.
class StickyDeviceFailure : public DeviceFailure {
 public:
  using DeviceFailure::DeviceFailure;
};

/// A call failed, and the device still works.
class DeviceCallFailed : public DeviceFailure {
 public:
  using DeviceFailure::DeviceFailure;
};

/// A rank that is needed no longer answers, or a GPU is lost with its blocks.
class RankLost : public Error {
 public:
  using Error::Error;
};

/// A dataset that was lost cannot be had again as it was.
class DatasetChanged : public Error {
 public:
  using Error::Error;
};

/// An exception, in a form that can cross threads and ranks.
struct Failure {
  using Kind = FaultKind;

  Kind kind = Kind::run;
  std::string message;
  std::optional<BlamedItem> item{};

  /// Call inside a catch block.
  static Failure current();

  bool retires_device() const { return detail::retires_device(kind); }
  int exit_code() const { return kind == Kind::input ? 2 : 1; }
  /// An Error, or a subclass that has nothing to do with devices.
  std::exception_ptr to_exception() const;

  void fields(auto& archive) { archive(kind, message, item); }
};

/// Ends a device's part in a stage because of one item.
class ItemError : public Error {
 public:
  ItemError(Failure::Kind kind, const std::string& message, BlamedItem item)
      : Error(message), kind_(kind), item_(item) {}

  Failure failure() const { return {kind_, what(), item_}; }

 private:
  Failure::Kind kind_;
  BlamedItem item_;
};

/// Starts the lines of a message that only a Python driver shows, such as a traceback.
inline constexpr std::string_view details_mark = "\n\nOn host ";

inline std::string_view headline_of(std::string_view message) {
  return message.substr(0, message.find(details_mark));
}

/// `message`, with `remark` at the end of its headline.
inline std::string with_remark(std::string message, std::string_view remark) {
  return message.insert(headline_of(message).size(), remark);
}

/// Writes "yoke: " and the headline as one line on stderr. Control characters, which may come from
/// users' files and names, are escaped.
void print_notice(const std::string& message);

}  // namespace yoke::detail
