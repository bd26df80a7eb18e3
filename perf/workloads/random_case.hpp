// Seeded workloads of shapes and types that nobody tuned for.
#pragma once

#include "workloads/workload.hpp"

namespace workloads {

struct RandomCase {
    Workload odd;      ///< Any size, and half of the time a ROI at an odd place.
    Workload aligned;  ///< The same job on the nearest round size, whole.
};

/// Inputs have from 256 to `maxValues` values. Here a workload has both its bytes and its flops.
RandomCase randomCase(int seed, double maxValues);

}  // namespace workloads
