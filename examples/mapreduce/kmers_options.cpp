#include "kmers_options.hpp"

#include <charconv>
#include <iostream>

#include <CLI/CLI.hpp>

#include <yoke/api/error.hpp>

std::optional<KmersOptions> parse_kmers_options(const std::vector<std::string>& args) {
  KmersOptions options;
  CLI::App app("Counts the k-mers of FASTQ reads, and prints them in order.", "kmers");
  app.footer("yoke's own options: --yoke-config FILE, --yoke-set KEY=VALUE, --yoke-report FILE");
  app.add_option("FASTQ", options.paths, "Files and folders, with four lines to a read")
      ->required();
  // Decimal only. CLI11's own conversion reads 010 as eight.
  const auto read_k = [&k = options.k](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), k);
    if (error == std::errc{} && *end == '\0' && k >= 1 && k <= 32) return;
    throw CLI::ValidationError("--k must be a whole number from 1 to 32, not '" + text + "'");
  };
  app.add_option_function<std::string>("--k", read_k, "The bases in a k-mer, at most 32")
      ->type_name("N")
      ->required();
  app.add_flag("--canonical", options.canonical,
               "Count a k-mer and its reverse complement as the lesser of the two");
  try {
    app.parse(std::vector(args.rbegin(), args.rend()));
    return options;
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help();
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw yoke::InputError(std::string(error.what()) + "; see kmers --help");
  }
}
