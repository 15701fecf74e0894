#include "io/parquet/group_reader.hpp"

#include <stdexcept>
#include <utility>

namespace yoke::detail::parquet {

GroupReader::GroupReader(std::shared_ptr<const File> file, const std::string& name,
                         std::uint32_t group, const std::vector<Pick>& picks)
    : file_(std::move(file)), name_(name) {
  try {
    file_->read(group, picks, stream_);
  } catch (const std::runtime_error& error) {
    cannot_read(name_, error.what());
  }
  check(stream_.get_schema(&stream_, schema_.get()));
}

std::vector<std::shared_ptr<const DecodedRows>> GroupReader::read(
    ItemRange rows, const std::function<void()>& on_progress) {
  std::vector<std::shared_ptr<const DecodedRows>> batches;
  while (true) {
    const std::uint64_t decoded_rows = last_ ? last_->rows.end : 0;
    if (decoded_rows > rows.begin) batches.push_back(last_);
    if (decoded_rows >= rows.end) return batches;
    ArrowOwner<ArrowArray> array;
    check(stream_.get_next(&stream_, &array));
    if (array.release == nullptr)
      cannot_read(name_, "it is damaged: a row group has fewer rows than its footer says");
    const ItemRange next{decoded_rows, decoded_rows + static_cast<std::uint64_t>(array.length)};
    last_ = std::make_shared<DecodedRows>(DecodedRows{schema_, std::move(array), next});
    on_progress();
  }
}

void GroupReader::check(int status) {
  if (status == 0) return;
  const char* const cause = stream_.get_last_error(&stream_);
  cannot_read(name_, cause != nullptr ? cause : "it is damaged");
}

}  // namespace yoke::detail::parquet
