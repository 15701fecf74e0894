#pragma once

#include <string>

#include "cells/layout.hpp"

namespace yoke::python {

struct LineParser {
  /// For yoke._jsonl.parse.
  std::string recipe;
  CellLayout layout;

  void fields(auto& archive) { archive(recipe, layout); }
};

/// The JSON objects in `lines`, which has one field of text.
detail::SourcePtr parsed_lines(const detail::SourcePtr& lines, const LineParser& parser);

}  // namespace yoke::python
