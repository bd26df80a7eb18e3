#include "ops/median/opencl/plan.hpp"

#include "support/support.hpp"

#include <bitset>

namespace cv::cvx::median {
namespace {

runtime::DeviceTraits gpu(int ptxArch, size_t groupSize, size_t localMemory) {
    runtime::DeviceTraits device;
    device.ptxArch = ptxArch;
    device.computeUnits = ptxArch ? 132 : 24;
    device.maxGroupSize = groupSize;
    device.localMemory = localMemory;
    device.maxAllocation = size_t(1) << 30;
    return device;
}

TEST(MedianPlan, ScratchStaysUnderThreeImages) {
    const Size size(3840, 2160);
    for (const auto& device : {gpu(90, 1024, 48 << 10), gpu(0, 64, 16 << 10)})
        for (const int type : {CV_8UC1, CV_8UC3, CV_16UC1, CV_32FC1, CV_64FC1})
            for (const int side : {3, 15, 31, 63, 65, 129, 301, 1001})
                for (const bool skips : {false, true}) {
                    const HistogramPlan plan =
                        planHistograms({Size(side, side), 50, skips}, size, type, device);
                    EXPECT_LT(plan.arrays().total() * (plan.tilesInBatch + plan.isShared),
                              size_t(3) * size.area() * CV_ELEM_SIZE(type))
                        << typeToString(type) << ", " << side << ", groups of "
                        << device.maxGroupSize;
                }
}

// By the 0-1 principle, a network that selects rightly from all zeros and ones does so from
// anything.
TEST(MedianNetwork, SelectsEachRankOfAllBinaryInputs) {
    const Mat1b footprint({3, 3}, {1, 1, 0, 1, 1, 1, 0, 1, 1});
    for (int rank = 0; rank < 7; ++rank) {
        const Network network = selectionNetwork(footprint, rank, {2, 2});
        std::vector<unsigned> values(network.steps.size());
        for (unsigned pixels = 0; pixels < 1U << 16; ++pixels) {
            for (size_t i = 0; i < values.size(); ++i) {
                const auto [kind, a, b] = network.steps[i];
                values[i] = kind == Network::Step::Load  ? pixels >> (4 * b + a) & 1
                            : kind == Network::Step::Min ? values[a] & values[b]
                                                         : values[a] | values[b];
            }
            for (int output = 0; output < 4; ++output) {
                const std::bitset<16> zeros(~pixels >> (output / 2 * 4 + output % 2) & 0x673);
                ASSERT_EQ(values[network.outputs[output]], zeros.count() <= size_t(rank));
            }
        }
    }
}

}  // namespace
}  // namespace cv::cvx::median
