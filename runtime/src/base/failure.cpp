#include "base/failure.hpp"

#include <new>
#include <system_error>

#include "base/console.hpp"
#include "base/process_limits.hpp"

namespace yoke::detail {
namespace {

std::string mention_of_ulimit() {
  const auto limit_bytes = address_space_limit_bytes();
  return limit_bytes ? " under ulimit -v " + std::to_string(*limit_bytes / 1024) : "";
}

}  // namespace

Failure Failure::current() {
  try {
    throw;
  } catch (const InputError& error) {
    return {Kind::input, error.what()};
  } catch (const KernelIncomplete& error) {
    return {Kind::kernel_incomplete, error.what()};
  } catch (const DeviceUnfit& error) {
    return {Kind::device_unfit, error.what()};
  } catch (const StickyDeviceFailure& error) {
    return {Kind::device_sticky, error.what()};
  } catch (const DeviceCallFailed& error) {
    return {Kind::device_call, error.what()};
  } catch (const DeviceFailure& error) {
    return {Kind::device_failure, error.what()};
  } catch (const ItemTooLarge& error) {
    return {Kind::item_too_large, error.what()};
  } catch (const RankLost& error) {
    return {Kind::rank_lost, error.what()};
  } catch (const DatasetChanged& error) {
    return {Kind::dataset_changed, error.what()};
  } catch (const ItemError& error) {
    return error.failure();
  } catch (const Error& error) {
    return {Kind::run, error.what()};
  } catch (const std::bad_alloc&) {
    return {Kind::run, "out of host memory" + mention_of_ulimit()};
  } catch (const std::system_error& error) {
    // This is all that std::thread says when it cannot start.
    const bool lacks_resources = error.code() == std::errc::resource_unavailable_try_again;
    return {Kind::thrown, error.what() + (lacks_resources ? ", as when no thread can be started" +
                                                                mention_of_ulimit()
                                                          : "")};
  } catch (const std::exception& error) {
    return {Kind::thrown, error.what()};
  } catch (...) {
    return {Kind::thrown, "something other than a std::exception was thrown"};
  }
}

std::exception_ptr Failure::to_exception() const {
  if (kind == Kind::input) return std::make_exception_ptr(InputError(message));
  if (kind == Kind::rank_lost) return std::make_exception_ptr(RankLost(message));
  if (kind == Kind::dataset_changed) return std::make_exception_ptr(DatasetChanged(message));
  return std::make_exception_ptr(Error(message));
}

void print_notice(const std::string& message) {
  print_lines("yoke: " + printable(headline_of(message)) + '\n');
}

}  // namespace yoke::detail
