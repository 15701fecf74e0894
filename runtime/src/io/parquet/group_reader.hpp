#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "io/parquet/plan.hpp"

namespace yoke::detail::parquet {

/// A record batch that a row group has given.
struct DecodedRows {
  std::shared_ptr<const ArrowOwner<ArrowSchema>> schema;
  ArrowOwner<ArrowArray> array;
  /// Among the group's rows.
  ItemRange rows;
};

/// Decodes one row group, from its start on. One thread at a time may call.
class GroupReader {
 public:
  /// `name` is the file's, and must outlive this.
  GroupReader(std::shared_ptr<const File> file, const std::string& name, std::uint32_t group,
              const std::vector<Pick>& picks);

  /// Whether it has yet to pass that row.
  bool can_reach(std::uint64_t row) const { return !last_ || last_->rows.begin <= row; }
  /// The batches that hold `rows`. Calls `on_progress` for each that it decodes, whether it keeps
  /// that or passes over it. Throws InputError.
  std::vector<std::shared_ptr<const DecodedRows>> read(ItemRange rows,
                                                       const std::function<void()>& on_progress);

 private:
  void check(int status);

  std::shared_ptr<const File> file_;
  const std::string& name_;
  ArrowOwner<ArrowArrayStream> stream_;
  std::shared_ptr<ArrowOwner<ArrowSchema>> schema_ = std::make_shared<ArrowOwner<ArrowSchema>>();
  /// The next run may start in it.
  std::shared_ptr<const DecodedRows> last_;
};

}  // namespace yoke::detail::parquet
