#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/json/field_writer.hpp"
#include "io/table_batches.hpp"

namespace yoke::detail::json {

/// Adds a row to a batch for each object. `fields` must outlive it.
class RowWriter {
 public:
  RowWriter(const std::vector<TableField>& fields, BatchWriter out) : out_(out) {
    for (const TableField& field : fields)
      writers_.push_back(make_field_writer(field, finder_, out.column(writers_.size())));
  }
  RowWriter(const RowWriter&) = delete;
  RowWriter& operator=(const RowWriter&) = delete;

  /// Or rejects it.
  void add(const Position& position, dom::object object) {
    if (!finder_.search(object)) return out_.reject({position, finder_.fault()});
    for (std::size_t index = 0; index < writers_.size(); ++index) {
      if (writers_[index]->add(cause_)) continue;
      while (index > 0) drop_last_row(out_.column(--index));
      return out_.reject({position, std::move(cause_)});
    }
    if (Buffer* const origins = out_.origins()) {
      new (origins->extend(sizeof(Origin)))
          Origin{static_cast<std::uint32_t>(out_.column(0).rows - 1), position.file, position.index,
                 position.offset, 0};
    }
  }

 private:
  BatchWriter out_;
  FieldFinder finder_;
  std::vector<std::unique_ptr<FieldWriter>> writers_;
  std::string cause_;
};

}  // namespace yoke::detail::json
