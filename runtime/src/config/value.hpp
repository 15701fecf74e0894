#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <toml++/toml.h>

namespace yoke::detail {

/// One value of a config. Each getter throws InputError, with the place, the key and what is
/// wanted.
class ConfigValue {
 public:
  /// `origin` is a file, or empty for the command line.
  ConfigValue(const toml::node& node, std::string key, std::string origin)
      : node_(&node), key_(std::move(key)), origin_(std::move(origin)) {}

  const std::string& key() const { return key_; }
  const toml::source_position& position() const { return node_->source().begin; }
  /// As "FILE:LINE", or "--yoke-set".
  std::string place() const;
  /// The same table, with keys that start from it.
  ConfigValue as_root() const { return {*node_, "", origin_}; }

  bool is_table() const { return node_->is_table(); }
  bool is_number() const { return node_->is_number(); }
  bool is_text() const { return node_->is_string(); }
  bool is(std::string_view text) const { return node_->value<std::string_view>() == text; }
  bool is_percentage() const { return node_->value_or(std::string_view{}).ends_with('%'); }
  /// Only for text.
  bool is_misspelling_of(std::string_view word) const;

  std::string text() const;
  std::string path() const;
  bool flag() const;
  std::uint64_t count(std::uint64_t least, std::uint64_t most) const;
  /// Finite, and 0 or more.
  double number() const;
  double positive_number() const;
  double number(double least, double most) const;
  /// The index of the value in `names`.
  std::size_t choice(std::span<const std::string_view> names) const;
  /// From "512MiB", "2 GB" or a plain number.
  std::uint64_t bytes() const;
  /// From "250MB/s".
  double bytes_per_second() const;
  /// From "80%".
  double share() const;

  /// The entries of a table, with their keys in full.
  std::vector<ConfigValue> entries() const;
  /// The tables of an array of tables.
  std::vector<ConfigValue> tables() const;
  /// The elements of a list, or else the value itself.
  std::vector<ConfigValue> one_or_many() const;

  [[noreturn]] void reject(std::string_view wanted) const;
  [[noreturn]] void reject_key(std::span<const std::string_view> known_keys) const;
  [[noreturn]] void fail(std::string_view message) const;

 private:
  const toml::node* node_;
  std::string key_;
  std::string origin_;
};

}  // namespace yoke::detail
