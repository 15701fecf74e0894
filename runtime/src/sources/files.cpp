#include "sources/files.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <yoke/api/error.hpp>

namespace yoke::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_read(const std::string& name, const std::string& cause) {
  throw InputError(fmt::format("cannot read '{}': {}", name, cause));
}

std::string last_error() { return std::generic_category().message(errno); }

void list_folder(const std::string& folder, std::vector<FileEntry>& files) {
  std::vector<std::string> names;
  std::string last_seen = folder;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      last_seen = entry.path();
      std::error_code broken_link;
      if (entry.is_regular_file(broken_link)) names.push_back(last_seen);
    }
  } catch (const fs::filesystem_error& error) {
    cannot_read(last_seen, error.code().message());
  }
  std::ranges::sort(names);
  for (const std::string& name : names) files.push_back(find_file(name));
}

}  // namespace

FileEntry find_file(const std::string& name) {
  struct stat status{};
  if (::stat(name.c_str(), &status) != 0) cannot_read(name, last_error());
  if (S_ISDIR(status.st_mode)) cannot_read(name, "it is a folder, and a file is needed");
  if (!S_ISREG(status.st_mode)) {
    cannot_read(name, "it is a pipe or a device; save its contents to a file first");
  }
  if (::access(name.c_str(), R_OK) != 0) cannot_read(name, last_error());
  if (status.st_size == 0 && std::ifstream(name).peek() != std::ifstream::traits_type::eof()) {
    cannot_read(name, "it does not tell its size; copy it to an ordinary file first");
  }
  return {name, fs::absolute(name), static_cast<std::uint64_t>(status.st_size)};
}

std::vector<FileEntry> list_files(const Paths& paths, Content) {
  std::vector<FileEntry> files;
  for (const std::string& path : paths.list()) {
    std::error_code left_to_find_file;
    if (fs::is_directory(path, left_to_find_file)) {
      list_folder(path, files);
    } else {
      files.push_back(find_file(path));
    }
  }
  return files;
}

std::vector<std::string> names_of(const std::vector<FileEntry>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const FileEntry& file : files) names.push_back(file.name);
  return names;
}

std::vector<std::uint64_t> lines_at(const std::vector<FileEntry>& files,
                                    const std::vector<Position>& positions) {
  std::vector<std::uint64_t> lines;
  for (const Position& position : positions) {
    std::string text(position.offset, ' ');
    OpenFile(files.at(position.file)).read(0, text.data(), text.size());
    std::uint64_t& line = lines.emplace_back(1);
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) ++line;
    }
  }
  return lines;
}

OpenFile::OpenFile(const FileEntry& entry)
    : entry_(entry), descriptor_(::open(entry.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) {
    cannot_read(entry.path, last_error() + "; every rank must see the input at the same path");
  }
  const off_t bytes = ::lseek(descriptor_, 0, SEEK_END);
  if (static_cast<std::uint64_t>(bytes) != entry.bytes) {
    ::close(descriptor_);
    cannot_read(entry.path, fmt::format("it has {} bytes, but had {} when the driver listed it",
                                        bytes, entry.bytes));
  }
}

OpenFile::~OpenFile() { ::close(descriptor_); }

void OpenFile::read(std::uint64_t offset, void* to, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t got = ::pread(descriptor_, static_cast<char*>(to) + done, bytes - done,
                                static_cast<off_t>(offset + done));
    if (got == 0) cannot_read(entry_.path, "it shrank while it was being read");
    if (got < 0 && errno != EINTR) cannot_read(entry_.path, last_error());
    if (got > 0) done += static_cast<std::size_t>(got);
  }
}

}  // namespace yoke::detail
