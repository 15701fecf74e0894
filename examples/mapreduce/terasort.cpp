// terasort INPUT OUTPUT: stably sorts 100-byte records by their first 10 bytes.

#include <iostream>
#include <string>
#include <vector>

#include <yoke/yoke.hpp>

struct Record {
  char key[10];
  char rest[90];
};

struct ByKey {
  yoke::Text operator()(const Record& record) const { return {record.key, sizeof record.key}; }
};

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    constexpr const char* usage = "usage: terasort INPUT OUTPUT";
    std::vector<std::string> args = cluster.args();
    if (args.size() == 1 && (args[0] == "--help" || args[0] == "-h")) {
      std::cout << usage << '\n';
      return;
    }
    if (!args.empty() && args[0] == "--") args.erase(args.begin());
    if (args.size() != 2) throw yoke::InputError(usage);

    cluster.write(cluster.sort(yoke::records<Record>(args[0]), ByKey{}), args[1],
                  yoke::BinaryFormat{});
  });
}
