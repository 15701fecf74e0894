// Any bytes must give the same rows and bad rows however the file is cut, or else an InputError.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <yoke/api/tables.hpp>

#include "csv/pieces.hpp"
#include "support/temp_folder.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace yoke;
  static const test::TempFolder folder;
  const std::string path = folder.write("t", {reinterpret_cast<const char*>(data), size});
  try {
    const auto rows = jsonl<Text, Maybe<std::int8_t>, Span<double>>(path, {"a", "b.c", "d"});
    if (test::read_pieces(rows) != test::read_pieces(rows, {size / 3, size / 2, 1})) std::abort();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is right
  }
  return 0;
}
