// make_input: writes the benchmarks' inputs. The same arguments give the same bytes everywhere.

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_set>
#include <vector>

namespace {

constexpr const char* usage =
    "usage: make_input, and then words FILE BYTES, distinct FILE WORDS, records FILE BYTES, "
    "table FILE BYTES KEYS or points FILE ROWS COLUMNS";
constexpr std::uint32_t distinct_words = 500'000;
constexpr std::uint32_t words_per_line = 12;
constexpr std::uint32_t clusters = 64;

/// SplitMix64. The standard's distributions differ from one library to the next.
class Random {
 public:
  std::uint64_t bits() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
  std::uint32_t below(std::uint32_t limit) {
    return static_cast<std::uint32_t>((bits() >> 32) * limit >> 32);
  }
  /// Bell-shaped around 0, with a deviation of about 1.
  float noise() {
    std::uint64_t sum = 0;
    for (std::uint64_t rest = bits(); rest != 0; rest >>= 16) sum += rest & 0xffff;
    return (static_cast<float>(sum) - 131070) / 37837;
  }

 private:
  std::uint64_t state_ = 1;
};

/// Draws rank `r` with a chance in proportion to 1 / (r + 1), by Walker's alias method.
class Zipf {
 public:
  explicit Zipf(std::uint32_t ranks) : cells_(ranks) {
    double total = 0;
    for (std::uint32_t rank = 0; rank < ranks; ++rank) total += 1.0 / (rank + 1);
    std::vector<double> mass(ranks);
    std::vector<std::uint32_t> light;
    std::vector<std::uint32_t> heavy;
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      cells_[rank].alias = rank;
      mass[rank] = ranks / total / (rank + 1);
      (mass[rank] < 1 ? light : heavy).push_back(rank);
    }
    while (!light.empty() && !heavy.empty()) {
      const std::uint32_t taker = light.back();
      const std::uint32_t giver = heavy.back();
      light.pop_back();
      cells_[taker] = {static_cast<std::uint32_t>(mass[taker] * 0x1p32), giver};
      mass[giver] -= 1 - mass[taker];
      if (mass[giver] < 1) {
        heavy.pop_back();
        light.push_back(giver);
      }
    }
  }

  std::uint32_t draw(Random& random) const {
    const std::uint64_t bits = random.bits();
    const auto rank = static_cast<std::uint32_t>((bits >> 32) * cells_.size() >> 32);
    // Indexing stands in for a branch that could not be predicted.
    const std::uint32_t choices[] = {cells_[rank].alias, rank};
    return choices[static_cast<std::uint32_t>(bits) < cells_[rank].threshold ? 1 : 0];
  }

 private:
  struct Cell {
    std::uint32_t threshold;
    std::uint32_t alias;
  };
  std::vector<Cell> cells_;
};

/// Of a fixed size, so that one move copies it.
struct Word {
  char letters[15];
  std::uint8_t size;
};

/// Words have 2 to 12 letters and 7 on average, whatever their rank.
std::vector<Word> make_vocabulary(Random& random, std::uint64_t count) {
  std::vector<Word> words;
  std::unordered_set<std::string> seen(count);
  while (words.size() < count) {
    Word word{{}, static_cast<std::uint8_t>(2 + std::popcount(random.below(1024)))};
    std::generate_n(word.letters, word.size,
                    [&] { return static_cast<char>('a' + random.below(26)); });
    if (seen.emplace(word.letters, word.size).second) words.push_back(word);
  }
  return words;
}

void write(std::ostream& file, const void* bytes, std::size_t size) {
  file.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(size));
}

void write_words(std::ostream& file, std::uint64_t bytes_left) {
  Random random;
  const std::vector<Word> words = make_vocabulary(random, distinct_words);
  const Zipf zipf(distinct_words);
  std::vector<std::uint32_t> ranks(std::size_t{words_per_line} * 1024);
  std::vector<char> text(ranks.size() * sizeof(Word));
  while (bytes_left > 0 && file) {
    for (std::uint32_t& rank : ranks) rank = zipf.draw(random);
    std::size_t size = 0;
    std::uint32_t written = 0;
    for (const std::uint32_t rank : ranks) {
      std::memcpy(&text[size], &words[rank], sizeof(Word));
      size += words[rank].size;
      text[size++] = ++written % words_per_line == 0 ? '\n' : ' ';
    }
    if (size >= bytes_left) {
      // Half a word would be a new word, so blank lines fill the file up.
      size = bytes_left;
      for (std::size_t i = size; i > 0 && text[i - 1] >= 'a'; --i) text[i - 1] = '\n';
    }
    write(file, text.data(), size);
    bytes_left -= size;
  }
}

/// Each word once, in no order, a word to a line.
void write_distinct(std::ostream& file, std::uint64_t count) {
  for (std::uint64_t i = 0; i < count && file; ++i) {
    // An odd factor permutes the numbers below 2^48.
    std::uint64_t number = i * 0x9e3779b97f4b % (std::uint64_t{1} << 48);
    std::string line;
    for (; line.empty() || number > 0; number /= 26) line += static_cast<char>('a' + number % 26);
    file << line << '\n';
  }
}

/// Ten random printable bytes, a rising number, filler and a newline.
void write_records(std::ostream& file, std::uint64_t bytes) {
  Random random;
  std::string record(100, ' ');
  record.back() = '\n';
  for (std::uint64_t i = 0; i < bytes / record.size() && file; ++i) {
    std::generate_n(record.begin(), 10, [&] { return static_cast<char>('!' + random.below(94)); });
    std::uint64_t number = i;
    for (std::size_t at = 26; at > 10; --at, number /= 10)
      record[at] = static_cast<char>('0' + number % 10);
    std::fill(&record[28], &record.back(), static_cast<char>('A' + random.below(26)));
    file << record;
  }
}

/// Sales, with each of `keys` customers as likely as the next.
void write_table(std::ostream& file, std::uint64_t bytes, std::uint64_t keys) {
  if (keys == 0 || keys > 100'000'000) throw std::invalid_argument("KEYS is from 1 to 100 million");
  Random random;
  const std::vector<Word> customers = make_vocabulary(random, keys);
  const std::vector<Word> products = make_vocabulary(random, 1000);
  const auto any_of = [&](const std::vector<Word>& words) {
    const Word& word = words[random.below(static_cast<std::uint32_t>(words.size()))];
    return std::string_view(word.letters, word.size);
  };
  std::string row = "id,customer,product,quantity,price\n";
  for (std::uint64_t id = 1; row.size() <= bytes && file; ++id) {
    file << row;
    bytes -= row.size();
    row = std::to_string(id);
    row.append(",").append(any_of(customers));
    row.append(",").append(any_of(products));
    row.append(",").append(std::to_string(1 + random.below(99)));
    row.append(",").append(std::to_string(random.below(1000)));
    row.append(".").append(std::to_string(100 + random.below(100)), 1).append("\n");
  }
}

void write_points(std::ostream& file, std::uint64_t rows, std::uint64_t columns) {
  static_assert(std::endian::native == std::endian::little);
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (" +
                       std::to_string(rows) + ", " + std::to_string(columns) + "), }";
  // With the 10 bytes before it and its newline, the header fills 128.
  header.resize(117, ' ');
  file << std::string_view("\x93NUMPY\x01\x00\x76\x00", 10) << header << '\n';

  Random random;
  std::vector<float> centres(clusters * columns);
  for (float& coordinate : centres) coordinate = 4 * random.noise();
  std::vector<float> point(columns);
  for (std::uint64_t row = 0; row < rows && file; ++row) {
    const float* centre = centres.data() + random.below(clusters) * columns;
    for (std::uint64_t i = 0; i < columns; ++i) point[i] = centre[i] + random.noise();
    write(file, point.data(), columns * sizeof(float));
  }
}

std::uint64_t parse_count(const std::string& text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc{} && *end == '\0' && count < std::uint64_t{1} << 48) return count;
  throw std::invalid_argument("'" + text + "' is not a whole number below 2^48; " + usage);
}

void make_input(const std::vector<std::string>& args) {
  const std::string kind = args.empty() ? "" : args[0];
  const bool has_one_count = kind == "words" || kind == "distinct" || kind == "records";
  const bool has_two_counts = kind == "table" || kind == "points";
  const bool is_known = has_one_count || has_two_counts;
  if (!is_known || args.size() != (has_one_count ? 3U : 4U)) {
    throw std::invalid_argument(usage);
  }
  const std::uint64_t size = parse_count(args[2]);
  const std::uint64_t last_count = parse_count(args.back());

  std::ofstream file(args[1], std::ios::binary);
  if (file && kind == "words") write_words(file, size);
  if (file && kind == "distinct") write_distinct(file, size);
  if (file && kind == "records") write_records(file, size);
  if (file && kind == "table") write_table(file, size, last_count);
  if (file && kind == "points") write_points(file, size, last_count);
  if (file) file.close();
  if (!file) {
    throw std::system_error(errno, std::generic_category(), "cannot write '" + args[1] + "'");
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    make_input({argv + 1, argv + argc});
    return 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << "make_input: " << error.what() << '\n';
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "make_input: " << error.what() << '\n';
    return 1;
  }
}
