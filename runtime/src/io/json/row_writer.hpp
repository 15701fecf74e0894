#pragma once

#include <optional>
#include <string>
#include <vector>

#include <yoke/api/table_columns.hpp>

#include "io/json/field_finder.hpp"
#include "io/table_batches.hpp"

namespace yoke::detail::json {

/// Whether a field of `kind` can be read from such a value, whatever its size.
bool suits(dom::element value, TableField::Kind kind);

/// Adds a row to a batch for each object. `fields` must outlive it.
class RowWriter {
 public:
  RowWriter(const std::vector<TableField>& fields, BatchWriter out);

  /// Or rejects it.
  void add(const Position& position, dom::object object);

 private:
  /// These return whether the row is still good, and otherwise set `cause_`.
  bool add_field(std::size_t index);
  template <class T>
  bool add_numbers(std::size_t index);
  template <class T>
  bool read_number(dom::element value, const std::string& name, T& number);
  std::string_view text_of(FieldFinder::PathId path);

  const std::vector<TableField>& fields_;
  BatchWriter out_;
  FieldFinder finder_;
  /// By field, and then by its names.
  std::vector<std::vector<FieldFinder::PathId>> paths_;
  Savepoint row_start_;
  std::string cause_;
  std::string spelled_;
  Buffer list_;
};

}  // namespace yoke::detail::json
