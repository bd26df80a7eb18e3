#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <tuple>

namespace cv::cvx::runtime {

class Choices;
class Device;

/// All that a planner may know of a device. Plain data, so that plans are tested without one.
struct DeviceTraits {
    bool isCpu = false;
    bool fp64 = false;
    bool denormals = true;   ///< Whether floats below 1.2e-38 are kept, and not flushed to zero.
    int doubleCost = 2;      ///< The operations on floats that take as long as one on doubles.
    bool dotsBytes = false;  ///< Whether one instruction adds up four products of bytes.
    /// Whether a work item has at most 128 registers, as on all GPUs but NVIDIA's and AMD's.
    bool fewRegisters = false;
    int computeUnits = 1;
    int floatLanes = 1;  ///< In one of a CPU's vectors.
    /// NVIDIA's compute capability (90 for Hopper) where kernels may use inline PTX, else 0.
    int ptxArch = 0;
    size_t maxGroupSize = 1;
    size_t localMemory = 0;
    size_t constantMemory = 0;
    size_t maxAllocation = 0;
    /// The operations that one launch may hold. A display resets a GPU that is busy for 2 s.
    double launchBudget = std::numeric_limits<double>::infinity();
    /// Whether programs are checked at their first use. It changes no plan.
    bool verifies = true;
    /// Whose tuning file serves, if any, and what is tried in its place; see tuning/knobs.hpp.
    const Device* tunedAs = nullptr;
    unsigned tuningRevision = 0;
    std::shared_ptr<const Choices> choices;

    /// Like doubleCost, for soft_double.cl and float_pair.cl in kernels/common.
    static constexpr int softDoubleCost = 100, pairCost = 32;
    bool prefersPairs() const { return costOfDouble() > pairCost; }
    int costOfDouble() const { return fp64 ? doubleCost : softDoubleCost; }

    /// NVIDIA's data-centre GPUs take twice as long in doubles, and most of its others 64 times.
    bool isDataCentreGpu() const { return ptxArch == 80 || ptxArch == 90 || ptxArch == 100; }

    /// For bytes, halves and tf32; and for doubles.
    bool hasTensorCores() const { return ptxArch >= 80; }
    bool hasDoubleTensorCores() const { return ptxArch == 90 || ptxArch == 100; }

    /// The largest power of two, up to `wanted`, that a work group can have as its items.
    size_t groupSizeFor(size_t wanted) const {
        while (wanted > maxGroupSize)
            wanted /= 2;
        return wanted;
    }

    /// For comparisons, so that a plan can be kept while nothing changes.
    auto tied() const {
        return std::tie(isCpu, fp64, denormals, doubleCost, dotsBytes, fewRegisters, computeUnits,
                        floatLanes, ptxArch, maxGroupSize, localMemory, constantMemory,
                        maxAllocation, launchBudget, tunedAs, tuningRevision, choices);
    }
};

}  // namespace cv::cvx::runtime
