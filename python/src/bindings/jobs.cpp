#include <thread>

#include "bindings/bindings.hpp"
#include "tables/operators.hpp"
#include "tooling/basics.hpp"

namespace yoke::python {
namespace {

using detail::CallOptions;
using detail::DriverSession;
using detail::SourcePtr;

/// The result refers to `options`, which is a yoke.Options.
CallOptions call_options(const nb::object& options) {
  const auto get = [&]<class T>(const char* name, T& to) { to = nb::cast<T>(options.attr(name)); };
  CallOptions call;
  get("name", call.name);
  get("max_failed_items", call.max_failed_items);
  get("priority", call.sharing.priority);
  get("weight", call.sharing.weight);
  get("max_devices", call.sharing.max_devices);

  if (options.attr("item_cost").is_none()) return call;
  call.item_cost = [&options](std::uint64_t position) {
    const nb::gil_scoped_acquire acquired;
    return nb::cast<double>(options.attr("item_cost")(position));
  };
  return call;
}

/// Runs Python's signal handlers meanwhile, and cancels the job if one raises. Call without the
/// GIL.
SourcePtr wait_for(const std::shared_ptr<const detail::JobTicket>& job) {
  std::future<SourcePtr> rows = std::async(std::launch::async, [&] { return job->wait(); });
  while (rows.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    try {
      const nb::gil_scoped_acquire acquired;
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!Run::has_driver()) throw Error("the driver returned before its job had ended");
    } catch (...) {
      job->cancel();
      throw;
    }
  }
  return rows.get();
}

SourcePtr run_job(DriverSession& session, const TableJob& job, const SourcePtr& input,
                  const CallOptions& options, std::vector<detail::SideRequest> sides = {}) {
  detail::JobRequest request;
  request.options = options;
  request.job_bytes = job.bytes;
  request.input = input;
  request.sides = std::move(sides);
  return wait_for(session.submit(job.key, std::move(request)));
}

/// `work` gets the session, the input and the options.
Source job_on(const Source& source, const nb::object& options, const auto& work) {
  return Source(
      Run::with_session([&, input = source.get(), call = call_options(options)](
                            DriverSession& session) { return work(session, input, call); }));
}

/// A result that was made again would be cut into other chunks, so rank 0 keeps a copy at once.
Source map_rows(const Source& source, const nb::object& options, const std::string& identity,
                const nb::bytes& code, const std::string& parts_marker) {
  const detail::FunctionSide side{view_of(code), parts_marker};
  return job_on(source, options, [&](DriverSession& session, const auto& input, const auto& call) {
    const auto make = [&] {
      std::vector<detail::SideRequest> sides;
      sides.push_back({side.to_batch()});
      return run_job(session, {std::string(detail::function_job_key), identity}, input, call,
                     std::move(sides));
    };
    return detail::make_secured(make, session.roster().hosts.size());
  });
}

Source run_table_job(const Source& source, const nb::object& options, const TableJob& job) {
  return job_on(source, options, [&](DriverSession& session, const auto& input, const auto& call) {
    return run_job(session, job, input, call);
  });
}

Source join_rows(const Source& left, const CellLayout& left_layout, const Source& right,
                 const CellLayout& right_layout, std::uint32_t key_columns, bool keeps_unmatched,
                 const nb::object& options) {
  const detail::JoinRequest request{{left.get(), left_layout.schema()},
                                    {right.get(), right_layout.schema()},
                                    key_columns,
                                    keeps_unmatched};
  return job_on(left, options, [&](DriverSession& session, const auto&, const auto& call) {
    return session.join(request, call);
  });
}

/// Python writes the bytes, so the format only counts for the checkpoint's identity of the write.
detail::WriteRequest write_request(const std::string& path, SourcePtr rows) {
  return {{std::move(rows), {}}, path, ParquetFormat{}};
}

/// `fill` gets a function that appends bytes to a file, or the path of a folder for parts.
void write_output(const Source& source, const std::string& path, const nb::callable& fill) {
  const auto fill_file = [&](const detail::OutputFile& file) {
    const nb::gil_scoped_acquire acquired;
    fill(nb::cpp_function([&](const nb::bytes& bytes) {
      without_gil([&, view = view_of(bytes)] { file.append(view); });
    }));
  };
  const auto fill_folder = [&](const detail::OutputFolder& folder) {
    const nb::gil_scoped_acquire acquired;
    fill(folder.partial_path().native());
  };
  Run::with_session([&, rows = source.get()](DriverSession& session) {
    session.write(write_request(path, rows), DriverSession::OutputWriter{fill_file, fill_folder});
  });
}

void bind_operators(nb::module_& module) {
  nb::enum_<ValueKind>(module, "ValueKind")
      .value("signed_integer", ValueKind::signed_integer)
      .value("unsigned_integer", ValueKind::unsigned_integer)
      .value("floating", ValueKind::floating)
      .value("bytes", ValueKind::bytes);
  using Function = Aggregation::Function;
  nb::enum_<Function>(module, "Function")
      .value("count_rows", Function::count_rows)
      .value("count", Function::count)
      .value("sum", Function::sum)
      .value("mean", Function::mean)
      .value("min", Function::min)
      .value("max", Function::max);
  nb::class_<SortKey>(module, "SortKey").def(nb::init<std::uint16_t, ValueKind, bool>());
  nb::class_<Aggregation>(module, "Aggregation")
      .def(nb::init<double, std::uint32_t, Function, ValueKind, std::uint16_t>());

  module.def("sort",
             [](const Source& source, const std::vector<SortKey>& keys, const nb::object& options) {
               return run_table_job(source, options, sort_job(source.get()->shape().columns, keys));
             });
  module.def("aggregate", [](const Source& source, const CellLayout& key,
                             const std::vector<Aggregation>& results, const nb::object& options) {
    return run_table_job(source, options, aggregate_job(key.schema(), results));
  });
  module.def("join", join_rows);
  module.def("copy", [](const Source& source, const nb::object& options) {
    return job_on(source, options, [](DriverSession& session, const auto& input, const auto& call) {
      return session.copy(input, call);
    });
  });
}

void bind_facts(nb::module_& module) {
  const auto define = [&](const char* name, auto fact) {
    module.def(name, [fact] { return Run::with_session(fact); });
  };
  define("args", [](DriverSession& session) { return session.args(); });
  define("rank_count", [](DriverSession& session) { return session.roster().hosts.size(); });
  define("has_checkpoints",
         [](DriverSession& session) { return !session.settings().checkpoint_dir.empty(); });
  define("debugged_items", [](DriverSession& session) {
    const detail::ItemRange items = session.settings().debug.items;
    return session.debugs_next_map() ? std::optional(std::pair(items.begin, items.end))
                                     : std::nullopt;
  });
  define("first_device", [](DriverSession& session) {
    const detail::DeviceInfo& device = session.roster().devices.front().info;
    return std::tuple(device.name, std::string(name_of(device.kind)), device.memory_bytes);
  });
  define("failed_items", [](DriverSession& session) {
    std::vector<std::tuple<std::string, std::uint64_t, std::string, std::uint64_t, std::string>>
        all;
    for (const FailedItem& item : session.failed_items())
      all.emplace_back(item.job, item.position.index, item.file, item.line, item.message);
    return all;
  });
}

}  // namespace

void bind_jobs(nb::module_& module) {
  bind_operators(module);
  bind_facts(module);
  module.def("map", map_rows);
  module.def("write", write_output);
  nb::class_<detail::PathGuard>(module, "PathGuard")
      .def("__init__", [](detail::PathGuard* guard, const nb::bytes& path) {
        new (guard) detail::PathGuard(view_of(path));
      });
  module.def("check_output", [](const std::string& path) {
    Run::with_session(
        [&](DriverSession& session) { session.check_output(write_request(path, nullptr)); });
  });
}

}  // namespace yoke::python
