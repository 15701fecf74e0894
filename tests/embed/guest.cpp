// guest CASE: uses yoke::run_on in one way, and has each rank print what it saw.

#include <cstdint>
#include <cstdio>
#include <map>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include <yoke/mpi.hpp>

namespace {

using Numbers = yoke::Dataset<std::uint64_t>;

struct Total {
  using Value = std::uint64_t;
  using Reduce = yoke::Sum;

  YOKE_HD void map(std::uint64_t number, auto& emit) const {
    if (number == 666'666'666) return emit.fail(13);
    emit(number);
  }
};

struct Doubled {
  using Value = std::uint64_t;

  YOKE_HD void map(std::uint64_t number, auto& emit) const { emit(2 * number); }
};

int rank_in(MPI_Comm communicator) {
  int rank = 0;
  MPI_Comm_rank(communicator, &rank);
  return rank;
}

std::vector<std::string> quiet() { return {"--yoke-set=log.level=quiet"}; }

void say(const std::string& text) {
  std::printf("%d: %s\n", rank_in(MPI_COMM_WORLD), text.c_str());
  std::fflush(stdout);
}

/// Rank r has 1000r numbers from 1,000,000r on, so rank 0 has none.
std::vector<std::uint64_t> own_numbers() {
  const auto rank = static_cast<std::uint64_t>(rank_in(MPI_COMM_WORLD));
  std::vector<std::uint64_t> numbers(1000 * rank);
  std::iota(numbers.begin(), numbers.end(), 1'000'000 * rank);
  return numbers;
}

void say_total(MPI_Comm communicator, const std::vector<std::uint64_t>& numbers,
               const std::vector<std::string>& args = quiet()) {
  std::uint64_t total = 0;
  const auto driver = [&](yoke::Cluster& cluster, const Numbers& all) {
    total = cluster.run(Total{}, all);
  };
  yoke::run_on(communicator, args, driver, numbers);
  if (rank_in(communicator) == 0) say("total " + std::to_string(total));
}

void say_error(const auto& action) {
  try {
    action();
  } catch (const yoke::InputError& error) {
    say(std::string("InputError ") + error.what());
  } catch (const yoke::Error& error) {
    say(std::string("Error ") + error.what());
  } catch (const std::out_of_range& error) {
    say(std::string("out_of_range ") + error.what());
  }
}

void repeat() {
  std::vector<std::uint64_t> numbers = own_numbers();
  for (int call = 0; call < 20; ++call) {
    say_total(MPI_COMM_WORLD, numbers);
    for (std::uint64_t& number : numbers) ++number;
  }
}

void keep_order() {
  std::string text;
  const std::vector<std::uint64_t> ranks{static_cast<std::uint64_t>(rank_in(MPI_COMM_WORLD))};
  const auto driver = [&](yoke::Cluster& cluster, const Numbers& first, const Numbers& second) {
    const auto doubled = cluster.run(Doubled{}, first);
    std::uint64_t hash = 0;
    for (const std::uint64_t number : doubled.collect()) hash = 31 * hash + number;
    text = std::to_string(hash);
    for (const std::uint64_t rank : second.collect()) text += ' ' + std::to_string(rank);
  };
  yoke::run_on(MPI_COMM_WORLD, quiet(), driver, own_numbers(), ranks);
  if (!text.empty()) say(text);
}

void split() {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank_in(MPI_COMM_WORLD) % 2, 0, &half);
  say_total(half, own_numbers());
  MPI_Comm_free(&half);
}

/// A receive that takes anything is open all through the run, and must get only its own message.
void leave_mpi_alone() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int rank = rank_in(MPI_COMM_WORLD);
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  say_total(MPI_COMM_WORLD, own_numbers());
  MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  say("got " + std::to_string(received) + (handler == MPI_ERRORS_ARE_FATAL ? ", fatal" : ""));
}

void fail() {
  say_error([] {
    yoke::run_on(MPI_COMM_WORLD, quiet(), [](yoke::Cluster&) { throw std::out_of_range("mine"); });
  });
  say_error([] { say_total(MPI_COMM_WORLD, {666'666'666}); });
  say_error([] { say_total(MPI_COMM_WORLD, {}, {"--yoke-set=balance.polcy=equal"}); });
  say_error([] { say_total(MPI_COMM_NULL, {}); });
  say_error([] {
    if (rank_in(MPI_COMM_WORLD) == 0) return say_total(MPI_COMM_WORLD, {});
    yoke::run_on(MPI_COMM_WORLD, quiet(), [](yoke::Cluster&) {});
  });
  say_total(MPI_COMM_WORLD, own_numbers());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string name = argv[1];
  if (name == "early") {
    yoke::run_on(MPI_COMM_WORLD, {}, [](yoke::Cluster&) {});
    return 0;
  }
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  const std::map<std::string, void (*)()> cases{{"repeat", repeat},
                                                {"order", keep_order},
                                                {"split", split},
                                                {"traffic", leave_mpi_alone},
                                                {"fail", fail}};
  cases.at(name)();
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 3;
}
