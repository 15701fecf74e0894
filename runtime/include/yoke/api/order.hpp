#pragma once

namespace yoke {

/// In a sort key: reverses the order of `key`.
template <class Key>
struct Descending {
  Key key;
};

template <class Key>
Descending(Key) -> Descending<Key>;

}  // namespace yoke
