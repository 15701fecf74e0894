// terasort INPUT OUTPUT: stably sorts 100-byte records by their first 10 bytes.

#include <string>
#include <vector>

#include <yoke/yoke.hpp>

#include "plain_args.hpp"

struct Record {
  char key[10];
  char rest[90];
};

struct ByKey {
  static constexpr bool on_gpu = true;

  YOKE_HD yoke::Text operator()(const Record& record) const {
    return {record.key, sizeof record.key};
  }
};

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    const std::string usage = "usage: terasort INPUT [--output] OUTPUT";
    const auto args = parse_plain_args(cluster.args(), usage);
    if (!args) return;
    std::vector<std::string> files = args->operands;
    if (args->output) files.push_back(*args->output);
    if (files.size() != 2) throw yoke::InputError(usage);

    cluster.write(cluster.sort(yoke::records<Record>(files[0]), ByKey{}), files[1],
                  yoke::BinaryFormat{});
  });
}
