// Whatever the bytes, the reader throws nothing but InputError, and every split gives the rows and
// the bad rows of one whole read. The first three bytes choose the options and the splits.

#include <cstdlib>
#include <optional>

#include "csv/pieces.hpp"
#include "support/temp_folder.hpp"

namespace yoke::test {
namespace {

CsvOptions options_from(std::uint8_t bits) {
  CsvOptions options;
  if ((bits & 1) != 0) options.delimiter = (bits & 2) != 0 ? ' ' : ',';
  if ((bits & 4) != 0) options.header_line = bits & 2;
  if ((bits & 8) != 0) options.trim = true;
  options.quotes = (bits & 48) != 48;
  if ((bits & 64) != 0) options.most_row_bytes = (bits & 128) != 0 ? 12 : 150;
  return options;
}

template <class Read>
std::optional<Found> unless_refused(Read read) {
  try {
    return read();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// `open` makes a dataset that has learnt nothing yet.
template <class Open>
void check_splits(Open open, std::uint64_t a, std::uint64_t b) {
  const auto whole = unless_refused([&] { return read_pieces(open()); });
  if (unless_refused([&] { return read_pieces(open(), {a, b, a * b, a * 37 + b}); }) != whole ||
      unless_refused([&] { return read_in_steps(open(), b + 3); }) != whole) {
    std::abort();
  }
}

void fuzz(const std::uint8_t* data, std::size_t size) {
  static const TempFolder folder;
  const std::string path =
      folder.write("input", {reinterpret_cast<const char*>(data + 3), size - 3});
  const CsvOptions options = options_from(data[0]);
  Strings names;
  try {
    names = csv_columns(path, options);
  } catch (const InputError&) {
    return;
  }
  const std::string last = fmt::format("#{}", names.size());
  if (data[1] % 2 == 0) {
    const auto open = [&] { return csv<Text, Text>(path, {names.front(), {last, "#1"}}, options); };
    check_splits(open, data[1], data[2]);
  } else {
    const auto open = [&] { return csv<Maybe<double>, std::int16_t>(path, {last, "#1"}, options); };
    check_splits(open, data[1], data[2]);
  }
}

}  // namespace
}  // namespace yoke::test

// NOLINTNEXTLINE(readability-identifier-naming): the name that libFuzzer calls
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size >= 3) yoke::test::fuzz(data, size);
  return 0;
}
