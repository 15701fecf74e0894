#include "cells/layout.hpp"

namespace yoke::python {
namespace {

void add_columns(const TypeNode*& next, bool is_in_list, detail::Schema& schema) {
  using enum TypeNode::Kind;
  const TypeNode node = *next++;
  const auto add = [&](std::uint32_t width) {
    schema.push_back({is_in_list ? 1 : width, is_in_list});
  };
  add(1);
  if (node.kind == list || (node.kind == binary && is_in_list)) add(sizeof(std::int32_t));
  if (node.kind == boolean) add(1);
  if (node.kind == fixed) add(node.width);
  if (node.kind == binary) schema.push_back({1, true});
  for (std::uint32_t child = 0; child < node.children; ++child)
    add_columns(next, is_in_list || node.kind == list, schema);
}

}  // namespace

detail::Schema CellLayout::schema() const {
  detail::Schema columns;
  for (const TypeNode* next = nodes.data(); next != nodes.data() + nodes.size();)
    add_columns(next, false, columns);
  return columns;
}

}  // namespace yoke::python
