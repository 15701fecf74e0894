// With all that it calls inlined, this job would keep g++ busy for minutes.

#include <string>

#include <nlohmann/json.hpp>

#include <yoke/yoke.hpp>

struct SumJsonLines {
  using Key = yoke::Text;
  using Value = double;
  using Reduce = yoke::Sum;

  void map(yoke::Text line, auto& emit) const {
    const nlohmann::json row = nlohmann::json::parse(line.begin(), line.end());
    emit(row.at("key").get<std::string>(), row.at("value").get<double>());
  }
};

void run_it(const yoke::Cluster& cluster) { cluster.run(SumJsonLines{}, yoke::lines("-")); }
