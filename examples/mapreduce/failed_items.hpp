#pragma once

#include <iostream>

#include <yoke/api/cluster.hpp>

/// Lists on stderr what faults.max_failed_items let the jobs set aside.
inline void print_failed_items(const yoke::Cluster& cluster) {
  for (const yoke::FailedItem& item : cluster.failed_items()) {
    std::cerr << "set aside: " << item.message << '\n';
  }
}
