#include "bridge/function_backend.hpp"

#include <span>
#include <utility>

#include <unistd.h>

#include "bridge/interpreter.hpp"

namespace yoke::python {
namespace {

using namespace detail;

/// Less than this stays as it is, and the driver puts it in a part together with its neighbours.
constexpr std::uint64_t least_part_bytes = std::uint64_t{1} << 20;
constexpr std::uint64_t most_part_bytes = std::uint64_t{128} << 20;

/// Returns the one Chunk that stands for all of them.
HostBatch write_part(const std::string& marker, std::span<const Block> pieces) {
  return with_gil([&] {
    nb::list chunks;
    std::uint64_t rows = 0;
    for (const Block& piece : pieces) {
      for (std::uint64_t row = 0; row < piece->rows(); ++row) {
        const Chunk chunk = Chunk::at(*piece, row);
        rows += chunk.rows;
        const nb::object content = nb::steal(PyMemoryView_FromMemory(
            const_cast<char*>(chunk.content.data()), std::ssize(chunk.content), PyBUF_READ));
        chunks.append(nb::make_tuple(chunk.rows, bytes_of(chunk.schema), content));
      }
    }
    const auto [schema, name] = nb::cast<std::pair<nb::bytes, std::string>>(
        function_in("yoke._parts", "write_part")(marker, chunks));
    HostBatch part;
    Chunk{Chunk::Kind::part, rows, view_of(schema), name}.add_to(part);
    return part;
  });
}

class FunctionBackend final : public ProcessBackend {
 public:
  explicit FunctionBackend(std::vector<std::string> command) : command_(std::move(command)) {}

  std::vector<GpuInfo> find_gpus() const override { return gpus_of_driver(); }
  ChildPlanner plan_children(const Stage&, const DeviceInfo& device) const override {
    return {device.threads, device.memory_bytes};
  }
  std::unique_ptr<Runner> make_runner(ChildPlace place) const override {
    return make_function_runner(command_, std::move(place));
  }

  SegmentOutput seal(const Stage& stage, const std::vector<Block>& pieces) const override {
    const std::string marker(FunctionSide::of(stage.sides()->front()).parts_marker);
    const bool writes_parts = !marker.empty() && ::access(marker.c_str(), W_OK) == 0;
    SegmentOutput output;
    const auto keep = [&](Block chunks) {
      output.rows.emplace(output.rows.size(), make_block_source(std::move(chunks)));
    };
    for (auto next = pieces.begin(); next != pieces.end();) {
      const auto first = next;
      std::uint64_t bytes = 0;
      while (next != pieces.end() && bytes < most_part_bytes) bytes += (*next++)->bytes();
      if (writes_parts && bytes >= least_part_bytes && !stage.ended) {
        keep(stage.store().keep(write_part(marker, {first, next})));
      } else {
        std::for_each(first, next, keep);
      }
    }
    return output;
  }

 private:
  std::vector<std::string> command_;
};

}  // namespace

std::shared_ptr<const ProcessBackend> make_function_backend(std::vector<std::string> command) {
  return std::make_shared<FunctionBackend>(std::move(command));
}

}  // namespace yoke::python
