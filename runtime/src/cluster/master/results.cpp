#include "cluster/master/results.hpp"

#include <algorithm>
#include <utility>

namespace yoke::detail {
namespace {

constexpr std::uint64_t long_chain_jobs = 256;
constexpr std::uint64_t long_chain_bytes = std::uint64_t{1} << 30;
/// Where copies keep failing, a chain ends here.
constexpr std::uint64_t most_chain_jobs = 8 * long_chain_jobs;

/// From its inputs'.
void measure_chain(Recipe& recipe) {
  recipe.chain_jobs = recipe.chain_bytes = 0;
  if (!recipe.order) return;
  for (const std::shared_ptr<Recipe>& input : recipe.inputs) {
    recipe.chain_jobs = std::max(recipe.chain_jobs, input->chain_jobs);
    recipe.chain_bytes = std::max(recipe.chain_bytes, input->chain_bytes);
  }
  ++recipe.chain_jobs;
  for (const HostBatch& side : *recipe.order->sides) recipe.chain_bytes += side.bytes();
}

void measure_whole_chain(Recipe& recipe, std::set<const Recipe*>& measured) {
  if (!measured.insert(&recipe).second) return;
  for (const std::shared_ptr<Recipe>& input : recipe.inputs) measure_whole_chain(*input, measured);
  measure_chain(recipe);
}

void forget_how(Recipe& recipe) {
  recipe.order.reset();
  recipe.inputs.clear();
  measure_chain(recipe);
}

void refuse(Result& result, std::string_view cause) {
  result.fail({Failure::Kind::dataset_changed,
               fmt::format("the result of job {} was lost with a rank, and {}", result.recipe->job,
                           cause)});
}

}  // namespace

std::shared_ptr<Result> Results::make(const std::shared_ptr<Recipe>& recipe) {
  if (all_.size() == all_.capacity())
    std::erase_if(all_, [](const auto& it) { return it.expired(); });
  auto result = std::make_shared<Result>(recipe);
  all_.push_back(recipe->result = result);
  return result;
}

std::shared_ptr<Result> Results::add(const SubmittedJob& job, SourceShape shape) {
  const auto recipe = std::make_shared<Recipe>();
  recipe->job = job.name;
  recipe->shape = shape;
  if (job.entry) recipe->entry = job.entry->id;
  recipe->logs_reads = master_.messenger.rank_count() > 1;
  recipe->stays_once_read = job.entry.has_value();
  if (!recipe->logs_reads || (job.entry && job.entry->finished)) return make(recipe);

  for (const std::shared_ptr<Result>& read : job.reads) {
    const Recipe& input = *recipe->inputs.emplace_back(read->recipe);
    for (const auto& joined : input.join_orders) {
      if (!input.copy && std::ranges::count(recipe->join_orders, joined) == 0)
        recipe->join_orders.push_back(joined);
    }
  }
  if (job.is_shuffled_join()) recipe->join_orders.push_back(std::make_shared<JoinOrder>());
  recipe->order = static_cast<const JobOrder&>(job);
  measure_chain(*recipe);
  if (recipe->chain_jobs > most_chain_jobs) forget_how(*recipe);
  return make(recipe);
}

bool Results::has_long_chain(const Recipe& recipe) {
  const bool is_heavy = recipe.chain_bytes > long_chain_bytes;
  return recipe.chain_jobs > 0 && recipe.chain_jobs % (is_heavy ? 8 : long_chain_jobs) == 0;
}

void Results::set_copy(Result& result, SourcePtr copy) {
  result.recipe->copy = std::move(copy);
  forget_how(*result.recipe);
  if (!result.place()) place_copy(result);
}

void Results::measure_chains() {
  std::set<const Recipe*> measured;
  for (const std::shared_ptr<Result>& result : live())
    measure_whole_chain(*result->recipe, measured);
}

void Results::place_copy(Result& result) const {
  const Recipe& recipe = *result.recipe;
  const Lease lease = master_.leases.new_dataset();
  master_.parts->put(*lease, SegmentId{}, recipe.copy);
  const StoredLayout layout{
      *lease, recipe.shape, {{master_rank, SegmentId{}}}, {recipe.shape.positions}, {}};
  result.set_place(std::make_shared<ResultPlace>(
      ResultPlace{lease, layout, make_stored_source(layout, master_.parts, lease)}));
}

std::vector<std::shared_ptr<Result>> Results::live() {
  std::vector<std::shared_ptr<Result>> found;
  for (const std::weak_ptr<Result>& made : all_) {
    if (std::shared_ptr<Result> result = made.lock()) found.push_back(std::move(result));
  }
  return found;
}

std::vector<SubmittedJob> Results::on_loss(Rank rank, bool rebuilding) {
  std::vector<std::shared_ptr<Result>> results = live();
  std::erase_if(results, [](const auto& result) { return result->failure().has_value(); });
  for (const std::shared_ptr<Result>& result : results) {
    const std::shared_ptr<const ResultPlace> place = result->place();
    if (!place || !place->lies_on(rank)) continue;
    if (result->recipe->copy) {
      place_copy(*result);
    } else {
      rebuilding = true;
    }
  }
  if (!rebuilding) return {};

  ++master_.rebuilds;
  for (const std::shared_ptr<Result>& result : results) {
    if (!result->recipe->copy) result->set_place(nullptr);
  }
  std::set<const Result*> planned;
  std::vector<SubmittedJob> jobs;
  for (const std::shared_ptr<Result>& result : results) plan_rebuild(result, planned, jobs);
  return jobs;
}

void Results::plan_rebuild(const std::shared_ptr<Result>& result, std::set<const Result*>& planned,
                           std::vector<SubmittedJob>& jobs) {
  const Recipe& recipe = *result->recipe;
  if (result->place() || result->failure() || !planned.insert(result.get()).second) return;
  if (recipe.copy) return place_copy(*result);
  if (!recipe.order)
    return refuse(*result, "it came from too long a chain of jobs to be made again");
  if (recipe.order->is_shuffled_join() && recipe.join_orders.back()->is_shown) {
    return refuse(*result,
                  "its rows would come back in another order than the driver has had them in");
  }

  SubmittedJob job;
  static_cast<JobOrder&>(job) = *recipe.order;
  job.rebuilds = result;
  for (const std::shared_ptr<Recipe>& input : recipe.inputs) {
    std::shared_ptr<Result> read = input->result.lock();
    plan_rebuild(job.reads.emplace_back(read ? std::move(read) : make(input)), planned, jobs);
  }
  jobs.push_back(std::move(job));
}

void Results::replace(const std::shared_ptr<Result>& result,
                      const std::shared_ptr<const ResultPlace>& place,
                      const std::function<void()>& done) {
  const auto settle = [result, place, done](bool same) {
    if (same) {
      result->set_place(place);
    } else {
      refuse(*result,
             "came out differently when it was made again, as large joins and sums of floats do");
    }
    done();
  };
  const std::shared_ptr<Recipe>& recipe = result->recipe;
  const bool same_size = place->layout.shape.positions == recipe->shape.positions;
  if (!same_size || recipe->reads.empty()) return settle(same_size);

  const auto agrees = std::make_shared<bool>(false);
  master_.errands.run(
      [agrees, recipe, place] { *agrees = recipe->reads.agrees_with(*place->rows); },
      [this, settle, agrees, losses = master_.ranks_lost](const std::optional<Failure>&) {
        if (losses == master_.ranks_lost) settle(*agrees);
      });
}

void Results::close() {
  for (const std::shared_ptr<Result>& result : live()) {
    if (!result->failure())
      result->fail({Failure::Kind::run, "a dataset was read after the driver had ended"});
    result->release();
  }
}

}  // namespace yoke::detail
