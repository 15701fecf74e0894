#include "csv_flags.hpp"

#include <charconv>
#include <cstdint>
#include <map>

#include <CLI/CLI.hpp>

namespace {

char read_character(const std::string& flag, const std::string& text) {
  static const std::map<std::string, char> names{
      {"tab", '\t'},  {"\\t", '\t'},  {"comma", ','},      {"semicolon", ';'},
      {"space", ' '}, {"point", '.'}, {"backslash", '\\'}, {"quote", '"'}};
  if (const auto named = names.find(text); named != names.end()) return named->second;
  if (text.size() == 1) return text.front();
  throw CLI::ValidationError(flag + " must be one character, not '" + text + "'");
}

bool read_truth(const std::string& flag, const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  throw CLI::ValidationError(flag + " must be true or false, not '" + text + "'");
}

std::uint32_t read_count(const std::string& flag, const std::string& text) {
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error == std::errc{} && *end == '\0') return count;
  throw CLI::ValidationError(flag + " must be a whole number under 2^32, not '" + text + "'");
}

}  // namespace

void add_csv_flags(CLI::App& app, yoke::CsvOptions& options) {
  const auto add = [&](const std::string& flag, const char* value, auto& member, auto read,
                       const std::string& help) {
    const auto set = [&member, flag, read](const std::string& text) { member = read(flag, text); };
    app.add_option_function<std::string>(flag, set, help)->type_name(value);
  };
  add("--delimiter", "CHAR", options.delimiter, read_character,
      "What stands between cells, or 'tab' or 'space'; detected by default");
  add("--decimal", "CHAR", options.decimal, read_character, "'.' or ','; detected by default");
  add("--header-line", "N", options.header_line, read_count,
      "The header's line, or 0 for none: the columns are then #1, #2...; detected by default");
  add("--trim", "BOOL", options.trim, read_truth,
      "Whether unquoted text loses the spaces around it; detected by default");
  add("--quotes", "BOOL", options.quotes, read_truth, "'false' makes quotes plain text");
  add("--most-row-bytes", "N", options.most_row_bytes, read_count,
      "The longest row; 4 MiB by default");
  add_list_flag(app, "--missing", options.missing, "Cells that count as empty, such as NA");
  add("--escape", "CHAR", options.escape, read_character,
      "What precedes a quote inside quotes: 'quote' by default, or 'backslash'");
  add("--keep-empty-rows", "BOOL", options.keep_empty_rows, read_truth,
      "Whether a row of empty cells is missing values, and not a gap");
  app.add_option("--encoding", options.encoding,
                 "Such as windows-1252, or 'bytes' to take text as it is; UTF-8 by default")
      ->type_name("NAME");
}

void add_list_flag(CLI::App& app, const std::string& flag, std::vector<std::string>& list,
                   const std::string& help) {
  const auto append = [&list](const std::string& text) {
    for (std::size_t begin = 0; begin <= text.size(); begin += list.back().size() + 1) {
      list.push_back(text.substr(begin, text.find(',', begin) - begin));
    }
  };
  app.add_option_function<std::string>(flag, append, help)->type_name("A,B")->trigger_on_parse();
}
