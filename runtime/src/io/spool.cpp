#include "io/spool.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <exception>
#include <filesystem>
#include <map>
#include <mutex>
#include <tuple>

#include <fcntl.h>
#include <poll.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <yoke/comm/launch_policies.hpp>

namespace yoke::detail {
namespace {

constexpr std::size_t piece_bytes = 256 << 10;

/// The process's one Slot for `key`. Never destroyed: a thread that was left behind may use it.
template <class Slot, class Key>
Slot& slot_for(const Key& key) {
  static std::mutex mutex;
  static auto* const slots = new std::map<Key, Slot>;
  const std::lock_guard lock(mutex);
  return (*slots)[key];
}

std::optional<int> descriptor_named(std::string_view name) {
  if (name == "-" || name == "/dev/stdin") return STDIN_FILENO;
  if (!name.starts_with("/dev/fd/") && !name.starts_with("/proc/self/fd/")) return std::nullopt;
  name.remove_prefix(name.find("fd/") + 3);
  int number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  if (error != std::errc{} || end != name.data() + name.size()) return std::nullopt;
  return number;
}

/// Under any name. A file that a wrapper script has made stdin does not pass through a launcher.
bool is_piped_stdin(const struct stat& status) {
  struct stat input{};
  return S_ISFIFO(status.st_mode) && ::fstat(STDIN_FILENO, &input) == 0 &&
         input.st_dev == status.st_dev && input.st_ino == status.st_ino;
}

LocalFilePtr spool_to_end(const std::string& name, int descriptor, Spooler& spooler) {
  return offer(spooler.spool(name, [&](const WritePiece& write) {
    std::string piece(piece_bytes, '\0');
    while (const ssize_t got = ::read(descriptor, piece.data(), piece.size())) {
      if (got > 0) {
        write({piece.data(), static_cast<std::size_t>(got)});
      } else if (errno == EAGAIN) {
        pollfd readable{descriptor, POLLIN, 0};
        ::poll(&readable, 1, -1);
      } else if (errno != EINTR) {
        cannot_read(name, last_error());
      }
    }
  }));
}

/// Only a file that takes up no blocks can be one that the kernel makes up as it is read.
bool tells_its_size(int descriptor, const struct stat& status) {
  if (status.st_blocks > 0) return true;
  const off_t last = std::min<off_t>(status.st_size, 1);
  char probe[2];
  if (::pread(descriptor, probe, sizeof probe, status.st_size - last) == last) return true;
  // One that is being written tells it, and will be found to have changed.
  struct stat later{};
  return ::fstat(descriptor, &later) == 0 && later.st_size != status.st_size;
}

}  // namespace

LocalFile Spooler::spool(std::string name, const std::function<void(const WritePiece&)>& produce) {
  if (!file_) file_ = std::make_shared<const UnnamedFile>(folder_);
  const std::uint64_t start = end_;
  produce([&](std::string_view piece) {
    file_->write(end_, piece.data(), piece.size());
    end_ += piece.size();
  });
  return {.path = std::move(name), .bytes = end_ - start, .spool = file_, .spool_offset = start};
}

bool names_a_descriptor(std::string_view name) { return descriptor_named(name).has_value(); }

LocalFilePtr spool_stream(const std::string& name, const std::string& folder) {
  const std::optional<int> inherited = descriptor_named(name);
  // One that closes on exec was not inherited. It may be a pipe of MPI's own, which never ends.
  if (inherited && ::fcntl(*inherited, F_GETFD) != 0) {
    cannot_read(name,
                "this process inherited no such descriptor, and mpirun hands on only "
                "standard input; pipe the data into '-', or use mkfifo");
  }
  Descriptor pin(inherited ? ::fcntl(*inherited, F_DUPFD_CLOEXEC, 0)
                           : ::open(name.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!pin || ::fstat(pin.number(), &status) != 0) cannot_read(name, last_error());
  const bool is_null = S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
  if (inherited != STDIN_FILENO && !S_ISFIFO(status.st_mode) && !is_null) {
    cannot_read(name, "it is a device or a socket, which may have no end; pipe it into '-'");
  }
  // The pipe ends early as if that were all, so the loss cannot be noticed by reading.
  if (is_piped_stdin(status) && launched_away_from_mpirun_5()) {
    cannot_read(name, "Open MPI 5 can drop standard input on the way from mpirun's host to " +
                          this_host() + "; start the run on " + this_host() +
                          ", or name a file instead");
  }

  struct Slot {
    std::mutex mutex;
    /// Keeps the inode's number from going to another pipe.
    Descriptor pin;
    LocalFilePtr result;
    /// What is left of a pipe after a failure must not pass for all of it.
    std::exception_ptr failure;
  };
  Slot& slot = slot_for<Slot>(std::pair(status.st_dev, status.st_ino));
  const std::lock_guard lock(slot.mutex);
  if (slot.failure) std::rethrow_exception(slot.failure);
  if (slot.result) return slot.result;

  const Descriptor opened(inherited ? -1 : ::open(name.c_str(), O_RDONLY | O_CLOEXEC));
  if (!inherited && !opened) cannot_read(name, last_error());
  slot.pin = std::move(pin);
  try {
    Spooler spooler(folder);
    slot.result = spool_to_end(name, inherited.value_or(opened.number()), spooler);
  } catch (...) {
    slot.failure = std::current_exception();
    throw;
  }
  return slot.result;
}

LocalFilePtr open_regular(const std::string& name, Spooler& spooler) {
  const Descriptor opened = Descriptor::for_reading(name);
  struct stat status{};
  if (!opened || ::fstat(opened.number(), &status) != 0) cannot_read(name, last_error());
  if (!tells_its_size(opened.number(), status)) return spool_to_end(name, opened.number(), spooler);
  const FileStamp stamp = FileStamp::of(opened.number(), status);
  return offer({std::filesystem::absolute(name), stamp.bytes, stamp});
}

LocalFilePtr spool_unpacked(const LocalFilePtr& file, const std::string& name,
                            const Unpacking& unpacking, Spooler& spooler) {
  struct Slot {
    std::mutex mutex;
    std::weak_ptr<const LocalFile> result;
  };
  Slot& slot = slot_for<Slot>(std::tuple(file->stamp, file->spool ? file->id : FileId{},
                                         unpacking.is_text, unpacking.encoding));
  const std::lock_guard lock(slot.mutex);
  if (LocalFilePtr earlier = slot.result.lock()) return earlier;

  const LocalReader reader(*file);
  LocalFile made = spooler.spool(name, [&](const WritePiece& write) {
    unpacking.run(name, pieces_of(reader, file->bytes), write);
  });
  made.made_from = file;
  LocalFilePtr result = offer(std::move(made));
  slot.result = result;
  return result;
}

}  // namespace yoke::detail
