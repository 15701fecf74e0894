#include "sources/hosts.hpp"

#include <yoke/api/error.hpp>

namespace yoke::detail {

Buffer answer_file_request(Hosts&, std::string_view) { throw Error("no such request"); }

}  // namespace yoke::detail
