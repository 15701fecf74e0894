#include "io/hosts.hpp"

#include <span>
#include <variant>

#include <yoke/api/error.hpp>

#include "base/archive.hpp"
#include "data/buffer_pool.hpp"
#include "io/file_requests.hpp"

namespace yoke::detail {
namespace {

struct List {
  std::string path;
  ListingRules rules;

  void fields(auto& archive) { archive(path, rules); }
};

struct Forget {
  ListingId listing;
};

// These two name a file by its id, never by a path, so only what was listed can be read.
struct Read {
  FileId file;
  std::uint64_t offset;
  std::uint64_t bytes;
};
struct Hash {
  FileId file;
  std::uint64_t chunk;
};

using Request = std::variant<List, Forget, Read, Hash>;

template <class T>
Buffer to_buffer(const T& value) {
  const std::string state = to_state(value);
  Buffer buffer;
  buffer.append(state.data(), state.size());
  return buffer;
}

template <class T>
T from_buffer(const Buffer& buffer) {
  return ArchiveReader(std::span(buffer.data(), buffer.size())).read<T>();
}

LocalFilePtr listed(FileId id) {
  LocalFilePtr file = find_offered(id);
  if (!file) throw Error("another rank asked for a file that is not listed, or not any more");
  return file;
}

Buffer answer(Hosts& hosts, const List& request) {
  std::vector<ListedFile> files = list_here({request.path}, request.rules, hosts.spill_folder());
  std::vector<FileEntry> entries;
  entries.reserve(files.size());
  for (ListedFile& file : files) {
    file.entry.place.holder = hosts.rank();
    entries.push_back(std::move(file.entry));
  }
  const ListingId id{++hosts.listings_lent};
  hosts.lent_listings[id] = std::move(files);
  return to_buffer(RemoteListing{id, std::move(entries)});
}

Buffer answer(Hosts& hosts, const Forget& request) {
  hosts.lent_listings.erase(request.listing);
  return {};
}

Buffer answer(Hosts&, const Read& request) {
  if (request.bytes > most_shipped_bytes) throw Error("another rank asked for too much of a file");
  const LocalFilePtr file = listed(request.file);
  Buffer bytes(message_memory());
  LocalReader(*file).read(request.offset, bytes.extend(request.bytes), request.bytes);
  return bytes;
}

Buffer answer(Hosts&, const Hash& request) {
  return to_buffer(HolderHash{hash_chunk(*listed(request.file), request.chunk), this_host()});
}

Buffer ask(Hosts& hosts, Rank to, const Request& request) {
  return hosts.ask(to, to_state(request));
}

}  // namespace

Buffer answer_file_request(Hosts& hosts, std::string_view request) {
  return std::visit([&](const auto& asked) { return answer(hosts, asked); },
                    from_state<Request>(request));
}

RemoteListing ask_to_list(Hosts& hosts, Rank holder, const std::string& path,
                          const ListingRules& rules) {
  return from_buffer<RemoteListing>(ask(hosts, holder, List{path, rules}));
}

void ask_to_forget(Hosts& hosts, Rank holder, ListingId listing) {
  ask(hosts, holder, Forget{listing});
}

Buffer ask_for_bytes(Hosts& hosts, const FilePlace& place, std::uint64_t offset,
                     std::uint64_t bytes) {
  return ask(hosts, place.holder, Read{place.id, offset, bytes});
}

HolderHash ask_for_hash(Hosts& hosts, const FilePlace& place, std::uint64_t chunk) {
  return from_buffer<HolderHash>(ask(hosts, place.holder, Hash{place.id, chunk}));
}

}  // namespace yoke::detail
