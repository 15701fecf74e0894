#pragma once

#include <memory>
#include <string>

#include <yoke/api/table_columns.hpp>
#include <yoke/detail/data/host_batch.hpp>

#include "io/json/field_finder.hpp"

namespace yoke::detail::json {

/// Whether a field of `kind` can be read from such a value, whatever its size.
bool suits(dom::element value, TableField::Kind kind);

/// Fills one column from what a FieldFinder finds.
class FieldWriter {
 public:
  virtual ~FieldWriter() = default;

  /// Adds a row from the last search, or else sets `cause` and returns false.
  virtual bool add(std::string& cause) = 0;
};

/// Has `finder` look for the field. All three must outlive the writer.
std::unique_ptr<FieldWriter> make_field_writer(const TableField& field, FieldFinder& finder,
                                               Column& column);

}  // namespace yoke::detail::json
