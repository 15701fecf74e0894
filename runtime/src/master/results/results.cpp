#include "master/results/results.hpp"

#include <algorithm>
#include <utility>

#include "job/registry.hpp"

namespace yoke::detail {
namespace {

constexpr std::uint64_t long_chain_jobs = 256;
constexpr std::uint64_t long_chain_bytes = std::uint64_t{1} << 30;
/// Where copies keep failing, a chain ends here.
constexpr std::uint64_t most_chain_jobs = 8 * long_chain_jobs;
/// A result of up to this size costs so little to copy that it is never read from the workers.
constexpr std::uint64_t usual_small_result_bytes = std::uint64_t{32} << 20;

std::shared_ptr<ResultCopier> copier_for(const MasterServices& master) {
  const auto is_gpu = [](const ClusterDevice& it) { return it.info.kind == DeviceKind::cuda; };
  if (master.messenger.rank_count() == 1 &&
      std::ranges::none_of(master.report.roster.devices, is_gpu))
    return nullptr;
  std::uint64_t small_bytes = usual_small_result_bytes;
  for (const ClusterDevice& device : master.report.roster.devices)
    small_bytes = std::min(small_bytes, device.info.work_bytes);
  return std::make_shared<ResultCopier>(small_bytes, master.parts->spill_folder());
}

/// Whether `job` reduces by key to values that may hold floats, other than with ExactSum alone.
bool reduces_with_rounding(const JobDefinition& job) {
  const JobType& type = find_job(job.plan.key);
  const auto may_hold_floats = [](const ColumnType& column) {
    return column.kind == ElementKind::floating || column.kind == ElementKind::opaque;
  };
  return type.form == JobForm::keyed && type.reducer.exact_term_bytes == 0 &&
         std::ranges::any_of(type.output, may_hold_floats);
}

/// Adds the sorts that gave their order to `lineage`, if it is kept, or else to the kept results
/// that it would be made from.
void add_fixed_sorts(const Lineage& lineage, std::set<const Lineage*>& seen,
                     std::set<SortId>& sorts) {
  if (!seen.insert(&lineage).second) return;
  if (lineage.kept.get()) return sorts.insert(lineage.ordered_by.begin(), lineage.ordered_by.end());
  for (const std::shared_ptr<Lineage>& input : lineage.inputs) add_fixed_sorts(*input, seen, sorts);
}

/// Adds the jobs that must run to have `lineage` again.
void add_rerun(const Lineage& lineage, std::set<const Lineage*>& rerun) {
  if (lineage.kept.get() || !rerun.insert(&lineage).second) return;
  for (const std::shared_ptr<Lineage>& input : lineage.inputs) {
    const std::shared_ptr<Result> result = input->result.lock();
    if (!result || !result->place()) add_rerun(*input, rerun);
  }
}

bool may_stem_from(const std::set<const Lineage*>& rerun, const Lineage& lineage,
                   std::set<const Lineage*>& seen) {
  if (lineage.kept.get() || !seen.insert(&lineage).second) return false;
  return rerun.contains(&lineage) || !lineage.definition ||
         std::ranges::any_of(lineage.inputs, [&](const std::shared_ptr<Lineage>& input) {
           return may_stem_from(rerun, *input, seen);
         });
}

/// Takes their places from the results that stem from a job which must run again.
void withdraw_dependents(const std::vector<std::shared_ptr<Result>>& results) {
  std::set<const Lineage*> rerun;
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const std::shared_ptr<Result>& result : results) {
      if (!result->place()) add_rerun(*result->lineage, rerun);
    }
    for (const std::shared_ptr<Result>& result : results) {
      std::set<const Lineage*> seen;
      if (!result->place() || !may_stem_from(rerun, *result->lineage, seen)) continue;
      result->set_place(nullptr);
      has_grown = true;
    }
  }
}

/// From its inputs'.
void measure_chain(Lineage& lineage) {
  lineage.chain_jobs = lineage.chain_bytes = 0;
  if (!lineage.definition) return;
  for (const std::shared_ptr<Lineage>& input : lineage.inputs) {
    lineage.chain_jobs = std::max(lineage.chain_jobs, input->chain_jobs);
    lineage.chain_bytes = std::max(lineage.chain_bytes, input->chain_bytes);
  }
  ++lineage.chain_jobs;
  for (const HostBatch& side : *lineage.definition->sides) lineage.chain_bytes += side.bytes();
}

void measure_whole_chain(Lineage& lineage, std::set<const Lineage*>& measured) {
  if (!measured.insert(&lineage).second) return;
  for (const std::shared_ptr<Lineage>& input : lineage.inputs)
    measure_whole_chain(*input, measured);
  measure_chain(lineage);
}

void forget_inputs(Lineage& lineage) {
  lineage.definition.reset();
  lineage.inputs.clear();
  measure_chain(lineage);
}

void refuse(Result& result, std::string_view cause) {
  result.fail({Failure::Kind::dataset_changed,
               fmt::format("the result of job {} was lost with a rank or a GPU, and {}",
                           result.lineage->job, cause)});
}

}  // namespace

Results::Results(const MasterServices& master) : master_(master), copier_(copier_for(master)) {}

std::shared_ptr<Result> Results::make(const std::shared_ptr<Lineage>& lineage) {
  if (all_.size() == all_.capacity())
    std::erase_if(all_, [](const auto& it) { return it.expired(); });
  auto result = std::make_shared<Result>(lineage);
  all_.push_back(lineage->result = result);
  return result;
}

std::shared_ptr<Result> Results::add(const SubmittedJob& job, SourceShape shape) {
  const auto lineage = std::make_shared<Lineage>();
  lineage->job = job.plan.name;
  lineage->shape = shape;
  if (job.entry) lineage->entry = job.entry->id;
  lineage->copier = copier_;
  lineage->stays_once_read = job.entry.has_value();
  if (!copier_ || (job.entry && job.entry->finished)) return make(lineage);

  for (const std::shared_ptr<Result>& read : job.reads) {
    Lineage& input = *lineage->inputs.emplace_back(read->lineage);
    if (input.kept.get()) forget_inputs(input);
  }
  trace_variation(job, *lineage);
  lineage->definition = static_cast<const JobDefinition&>(job);
  measure_chain(*lineage);
  if (lineage->chain_jobs > most_chain_jobs) forget_inputs(*lineage);
  return make(lineage);
}

void Results::trace_variation(const SubmittedJob& job, Lineage& lineage) {
  // A shuffle orders its rows anew, and nothing is ever paired with formatted bytes.
  const bool keeps_order = job.steps.size() == 1 && !job.starts_with<FormatRows>();
  // A function's result has a row for each batch, and a model's last bits depend on the batch.
  lineage.may_vary = reduces_with_rounding(job) || job.plan.key == function_job_key;
  for (const std::shared_ptr<Lineage>& input : lineage.inputs) {
    if (input->kept.get()) continue;
    lineage.may_vary |= input->may_vary;
    if (keeps_order) lineage.ordered_by.insert(input->ordered_by.begin(), input->ordered_by.end());
  }
  if (lineage.may_vary && job.sorts_by_floats) lineage.ordered_by = {SortId{varying_sorts_++}};
}

bool Results::has_long_chain(const Lineage& lineage) {
  const bool is_heavy = lineage.chain_bytes > long_chain_bytes;
  return lineage.chain_jobs > 0 && lineage.chain_jobs % (is_heavy ? 8 : long_chain_jobs) == 0;
}

void Results::set_copy(Result& result, SourcePtr copy) {
  result.lineage->kept.set(copy);
  result.lineage->copy = std::move(copy);
  forget_inputs(*result.lineage);
  if (!result.place()) place_copy(result);
}

void Results::measure_chains() {
  std::set<const Lineage*> measured;
  for (const std::shared_ptr<Result>& result : live())
    measure_whole_chain(*result->lineage, measured);
}

void Results::place_copy(Result& result) const {
  const Lineage& lineage = *result.lineage;
  const Lease lease = master_.leases.new_dataset();
  master_.parts->put(*lease, SegmentId{}, lineage.kept.get());
  const StoredLayout layout{
      *lease, lineage.shape, {{master_rank, SegmentId{}}}, {lineage.shape.positions}, {}};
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

bool Results::any_lies_at(SiteId site) {
  return std::ranges::any_of(live(), [&](const std::shared_ptr<Result>& result) {
    const std::shared_ptr<const ResultPlace> place = result->place();
    return place && place->lies_at(site);
  });
}

std::vector<SubmittedJob> Results::on_loss(SiteId site, bool rebuilding) {
  ++losses_;
  std::vector<std::shared_ptr<Result>> results = live();
  std::erase_if(results, [](const auto& result) { return result->failure().has_value(); });
  for (const std::shared_ptr<Result>& result : results) {
    const std::shared_ptr<const ResultPlace> place = result->place();
    if (!place || !place->lies_at(site)) continue;
    // First, since Result::secure() on the driver's thread keeps nothing after this.
    result->set_place(nullptr);
    if (result->lineage->kept.get()) {
      place_copy(*result);
    } else {
      rebuilding = true;
    }
  }
  if (!rebuilding) return {};

  ++rebuilds_;
  withdraw_dependents(results);
  RebuildPlan plan;
  std::set<const Lineage*> seen;
  for (const std::shared_ptr<Result>& result : results)
    add_fixed_sorts(*result->lineage, seen, plan.fixed_sorts);
  for (const std::shared_ptr<Result>& result : results) plan_rebuild(result, plan);
  return std::move(plan.jobs);
}

void Results::plan_rebuild(const std::shared_ptr<Result>& result, RebuildPlan& plan) {
  const Lineage& lineage = *result->lineage;
  if (result->place() || result->failure() || !plan.planned.insert(result.get()).second) return;
  if (lineage.kept.get()) return place_copy(*result);
  if (!lineage.definition)
    return refuse(*result, "it came from too long a chain of jobs to be made again");
  const auto is_fixed = [&](SortId sort) { return plan.fixed_sorts.contains(sort); };
  if (lineage.definition->sorts_by_floats && std::ranges::any_of(lineage.ordered_by, is_fixed)) {
    return refuse(*result,
                  "its rows might come back in another order than a dataset that the driver has "
                  "read and still holds; drop that one sooner, or add floats with ExactSum");
  }

  SubmittedJob job;
  static_cast<JobDefinition&>(job) = *lineage.definition;
  job.rebuilds = result;
  for (const std::shared_ptr<Lineage>& input : lineage.inputs) {
    std::shared_ptr<Result> read = input->result.lock();
    plan_rebuild(job.reads.emplace_back(read ? std::move(read) : make(input)), plan);
  }
  plan.jobs.push_back(std::move(job));
}

void Results::replace(const std::shared_ptr<Result>& result,
                      const std::shared_ptr<const ResultPlace>& place,
                      const std::function<void()>& done) {
  const auto settle = [result, place, done](bool same) {
    if (same) {
      result->set_place(place);
    } else {
      refuse(*result,
             "came out differently when it was made again; see that its jobs give the same bits on "
             "any schedule, or set checkpoint.dir and restart");
    }
    done();
  };
  const std::shared_ptr<Lineage>& lineage = result->lineage;
  const bool same_size = place->layout.shape.positions == lineage->shape.positions;
  if (!same_size || lineage->reads.empty()) return settle(same_size);

  const auto agrees = std::make_shared<bool>(false);
  master_.background.run(
      [agrees, lineage, place] { *agrees = lineage->reads.agrees_with(*place->rows); },
      [this, settle, agrees, losses = losses_](const std::optional<Failure>&) {
        if (losses == losses_) settle(*agrees);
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
