#include "io/parquet/library.hpp"

#include <cstdlib>

#include <dlfcn.h>
#include <fmt/core.h>

#include <yoke/api/error.hpp>

#include "io/local_file.hpp"

namespace yoke::detail::parquet {
namespace {

const Library& load() {
  const char* const named = std::getenv("YOKE_PARQUET_LIBRARY");
  // Never closed: Arrow has static objects that outlive main.
  void* const opened = ::dlopen(named != nullptr ? named : "libyoke_parquet.so", RTLD_LAZY);
  void* const entry = opened != nullptr ? ::dlsym(opened, entry_point) : nullptr;
  if (entry == nullptr) {
    throw Error(fmt::format(
        "Parquet needs libyoke_parquet.so, which {} cannot load: {}; install yoke there, or set "
        "YOKE_PARQUET_LIBRARY to that file",
        this_host(), ::dlerror()));
  }
  return *reinterpret_cast<const Library* (*)()>(entry)();
}

}  // namespace

const Library& library() {
  static const Library& loaded = load();
  return loaded;
}

}  // namespace yoke::detail::parquet
