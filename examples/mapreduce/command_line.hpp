#pragma once

// What the command lines of all examples have in common.

#include <charconv>
#include <iostream>
#include <limits>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <yoke/api/error.hpp>

/// False if it printed help.
inline bool parse(CLI::App& app, const std::vector<std::string>& args) {
  app.footer("yoke's own options: --yoke-config FILE, --yoke-set KEY=VALUE, --yoke-report FILE");
  try {
    std::vector<std::string> reversed(args.rbegin(), args.rend());
    app.parse(reversed);
    return true;
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help();
    return false;
  } catch (const CLI::ParseError& error) {
    throw yoke::InputError(std::string(error.what()) + "; see " + app.get_name() + " --help");
  }
}

inline void add_output(CLI::App& app, std::string& output) {
  app.add_option("--output", output,
                 "A file to write in place of stdout; a table may also go to FOLDER/")
      ->type_name("FILE");
}

/// Decimal only. CLI11's own conversion reads 010 as eight, and wraps -1 around.
template <class Count>
CLI::Option* add_count(CLI::App& app, const std::string& name, Count& count, Count least,
                       const std::string& help, Count most = std::numeric_limits<Count>::max()) {
  const auto read = [&count, least, most, name](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error == std::errc{} && *end == '\0' && count >= least && count <= most) return;
    throw CLI::ValidationError(name + " must be a whole number from " + std::to_string(least) +
                               " to " + std::to_string(most) + ", not '" + text + "'");
  };
  return app.add_option_function<std::string>(name, read, help)->type_name("N");
}
