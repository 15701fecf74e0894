// kmers FASTQ... --k K [--canonical]: prints "kmer<TAB>count", sorted by k-mer.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <yoke/yoke.hpp>

#include "failed_items.hpp"
#include "options.hpp"

namespace {

YOKE_HD std::size_t after_line(yoke::Text record, std::size_t at) {
  while (record[at] != '\n') ++at;
  return at + 1;
}

/// A key has two bits for each base, the first highest, so keys sort as their k-mers do.
struct CountKmers {
  using Key = std::uint64_t;
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  std::uint32_t k;
  bool canonical;

  YOKE_HD void map(yoke::Text record, auto& emit) const {
    const std::size_t first_base = after_line(record, 0);
    const std::size_t plus = after_line(record, first_base);
    const yoke::Text bases = record.subspan(first_base, plus - 1 - first_base);
    if (record[0] == '>') return emit.fail("this is FASTA, and FASTQ is needed");
    if (record[0] != '@') return emit.fail("a read must start with '@'");
    if (record[plus] != '+') return emit.fail("a read's third line must start with '+'");
    if (record.size() - after_line(record, plus) != bases.size())
      return emit.fail("a read must have as many qualities as bases");

    const Key mask = ~Key{0} >> (64 - 2 * k);
    Key forward = 0;
    Key reverse = 0;
    std::uint32_t run = 0;
    for (const char letter : bases) {
      const unsigned lower = static_cast<unsigned char>(letter) | 0x20U;
      const Key base = (lower >> 1 ^ lower >> 2) & 3;  // a, c, g and t give 0 to 3
      forward = (forward << 2 | base) & mask;
      reverse = reverse >> 2 | (3 - base) << (2 * k - 2);
      run = lower == 'a' || lower == 'c' || lower == 'g' || lower == 't' ? run + 1 : 0;
      if (run >= k) emit(canonical && reverse < forward ? reverse : forward, 1);
    }
  }
};

struct Spell {
  using Value = yoke::Tuple<yoke::Text, std::uint64_t>;

  std::uint32_t k;

  YOKE_HD void map(yoke::Tuple<std::uint64_t, std::uint64_t> entry, auto& emit) const {
    const auto [kmer, count] = entry;
    char letters[32];
    for (std::uint32_t i = 0; i < k; ++i) letters[i] = "ACGT"[kmer >> 2 * (k - 1 - i) & 3];
    emit(Value(yoke::Text(letters, k), count));
  }
};

/// A FASTA file may be too short to give the job even one item of four lines.
void refuse_fasta(const std::vector<std::string>& paths) {
  const auto lines = yoke::lines(paths);
  for (const yoke::Text line : lines.collect()) {
    if (!line.starts_with(">")) return;
    throw yoke::InputError("'" + lines.files().front() + "' is FASTA, and kmers reads FASTQ");
  }
}

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const auto options = parse_kmers_options(cluster.args());
    if (!options) return;
    refuse_fasta(options->paths);
    const CountKmers job{options->k, options->canonical};
    const auto counts = cluster.sort(cluster.run(job, yoke::lines(options->paths, 4)));
    cluster.write(cluster.run(Spell{options->k}, counts), options->output, yoke::TextFormat{});
    print_failed_items(cluster);
  });
}
