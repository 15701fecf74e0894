#include "library.hpp"

#include <dlfcn.h>

#include <yoke/comm/nccl_group.hpp>

namespace yoke::detail::nccl {
namespace {

std::string version_text(int code) {
  const int major_unit = code < 10000 ? 1000 : 10000;  // The code grew a digit at 2.9.
  return std::to_string(code / major_unit) + '.' + std::to_string(code % major_unit / 100) + '.' +
         std::to_string(code % 100);
}

[[noreturn]] void refuse(const std::string& cause) {
  throw NcclError(cause + "; install NCCL " + version_text(oldest_version) +
                  " or later, give its path in nccl.library, or set nccl.enabled = false");
}

struct Library {
  void* handle;
  std::string name;

  template <class Function>
  void find(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(dlsym(handle, symbol));
    if (function == nullptr) refuse(name + " has no " + symbol);
  }
};

Library open_library(const std::string& path) {
  if (path.empty() && dlsym(RTLD_DEFAULT, "ncclGetVersion") != nullptr) {
    return {RTLD_DEFAULT, "the NCCL that this program links"};
  }
  const std::string name = path.empty() ? "libnccl.so.2" : path;
  void* const handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) refuse(std::string("cannot load NCCL: ") + dlerror());
  return {handle, name};
}

}  // namespace

Api load(const std::string& library) {
  const Library found = open_library(library);
  Api api{};
  // The version comes first: it is the better explanation of a missing symbol.
  found.find(api.get_version, "ncclGetVersion");
  int version = 0;
  if (api.get_version(&version) != Result::success) refuse(found.name + " gives no version");
  if (version < oldest_version) {
    refuse(found.name + " is version " + version_text(version) + ", which is too old");
  }
  found.find(api.get_error_string, "ncclGetErrorString");
  found.find(api.get_last_error, "ncclGetLastError");
  found.find(api.get_unique_id, "ncclGetUniqueId");
  found.find(api.comm_init_rank_config, "ncclCommInitRankConfig");
  found.find(api.comm_get_async_error, "ncclCommGetAsyncError");
  found.find(api.comm_abort, "ncclCommAbort");
  found.find(api.group_start, "ncclGroupStart");
  found.find(api.group_end, "ncclGroupEnd");
  found.find(api.broadcast, "ncclBroadcast");
  found.find(api.reduce, "ncclReduce");
  found.find(api.send, "ncclSend");
  found.find(api.recv, "ncclRecv");
  return api;
}

}  // namespace yoke::detail::nccl

std::string yoke::detail::nccl_version(const std::string& library) {
  int version = 0;
  nccl::load(library).get_version(&version);
  return nccl::version_text(version);
}
