// oscillator FILE: the period of a Van der Pol oscillator for each damping `mu` in a CSV file. A
// sweep over existing code, whose runs take from microseconds to seconds.

#include <array>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include <boost/numeric/odeint/stepper/generation/generation_dense_output_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/generation/generation_runge_kutta_dopri5.hpp>
#include <boost/numeric/odeint/stepper/generation/make_dense_output.hpp>

#include <yoke/yoke.hpp>

#include "plain_args.hpp"

namespace {

/// The existing code, which knows nothing of yoke. Its steps grow with the square of `mu`.
double period_of(double mu) {
  namespace odeint = boost::numeric::odeint;
  using State = std::array<double, 2>;
  if (std::isnan(mu) || mu < 0.5 || mu > 1e5) throw std::domain_error("mu is from 0.5 to 100,000");
  const auto slope = [mu](const State& at, State& change, double) {
    change = {at[1], mu * (1 - at[0] * at[0]) * at[1] - at[0]};
  };
  auto solver = odeint::make_dense_output(1e-11, 1e-11, odeint::runge_kutta_dopri5<State>());
  solver.initialize(State{2, 0}, 0, 1e-3);
  std::vector<double> crossings;
  while (crossings.size() < 8) {
    auto [before, after] = solver.do_step(slope);
    if (solver.previous_state()[0] <= 0 || solver.current_state()[0] > 0) continue;
    for (int halvings = 0; halvings < 40; ++halvings) {
      State middle{};
      solver.calc_state((before + after) / 2, middle);
      (middle[0] > 0 ? before : after) = (before + after) / 2;
    }
    crossings.push_back(after);
  }
  return crossings.back() - crossings[crossings.size() - 2];
}

struct Period {
  using Value = yoke::Tuple<double, double>;

  /// So `map` may call any host function, on all of a CPU's threads at once.
  static constexpr yoke::Needs needs() { return {.host_only = true}; }
  static void map(double mu, auto& emit) { emit(Value(mu, period_of(mu))); }
};

}  // namespace

int main(int argc, char** argv) {
  return yoke::main(argc, argv, [](yoke::Cluster& cluster) {
    constexpr const char* usage = "usage: oscillator FILE [--output FILE]";
    const auto args = parse_plain_args(cluster.args(), usage);
    if (!args) return;
    if (args->operands.size() != 1) throw yoke::InputError(usage);
    std::vector<double> mus;
    for (const double mu : yoke::csv<double>(args->operands[0], {"mu"}).collect())
      mus.push_back(mu);

    const auto cost = [&](std::uint64_t row) { return std::fmin(1 + mus[row] * mus[row], 1e10); };
    const auto periods = cluster.with({.item_cost = cost}).run(Period{}, mus);
    cluster.write(periods, args->output.value_or("-"), yoke::CsvFormat{.header = {"mu", "period"}});
  });
}
