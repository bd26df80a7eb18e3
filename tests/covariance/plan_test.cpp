// Plans are pure functions, so those of any hardware are tested here without a device.
#include "ops/covariance/opencl/plan.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace {

using namespace cv::cvx::cov;
using cv::cvx::runtime::DeviceTraits;

DeviceTraits gpu(int ptxArch) {
    DeviceTraits traits;
    traits.fp64 = true;
    traits.computeUnits = 132;
    traits.ptxArch = ptxArch;
    traits.maxGroupSize = ptxArch ? 1024 : 256;
    traits.localMemory = 32768;
    traits.maxAllocation = size_t(1) << 34;
    return traits;
}

Shape shapeOf(int count, int variables, int depth, int resultDepth) {
    Shape shape;
    shape.count = count;
    shape.variablesX = shape.variablesY = variables;
    shape.depth = depth;
    shape.resultDepth = resultDepth;
    return shape;
}

Plan planFor(const Shape& shape, const DeviceTraits& traits) {
    return makePlan(shape, traits, tuningFor(traits));
}

TEST(Plan, UsesTensorCoresOnlyWhereTheyAreFast) {
    const auto algorithm = [](int ptxArch, int depth, int resultDepth) {
        return planFor(shapeOf(100000, 512, depth, resultDepth), gpu(ptxArch)).algorithm;
    };
    EXPECT_EQ(algorithm(90, CV_16U, CV_64F), "tensor tiles, byte");
    EXPECT_EQ(algorithm(90, CV_32F, CV_64F), "tensor tiles, double");
    EXPECT_EQ(algorithm(86, CV_32F, CV_32F), "tensor tiles, split half");
    EXPECT_EQ(algorithm(75, CV_8U, CV_64F), "tiles, integer");
    EXPECT_EQ(algorithm(0, CV_32F, CV_32F), "tiles, float");
}

TEST(Plan, MultipliesWideIntegersAsBytesWhereThatIsQuick) {
    DeviceTraits traits = gpu(0);
    traits.dotsBytes = true;
    const auto algorithm = [&](int variables, int depth, int resultDepth) {
        return planFor(shapeOf(100000, variables, depth, resultDepth), traits).algorithm;
    };
    EXPECT_EQ(algorithm(512, CV_8U, CV_32F), "tiles, byte");
    EXPECT_EQ(algorithm(17, CV_16S, CV_64F), "tiles, byte");
    EXPECT_EQ(algorithm(512, CV_16U, CV_32F), "tiles, float");
    EXPECT_EQ(algorithm(32, CV_8U, CV_64F), "tiles, integer");
    traits.maxGroupSize = 32;
    traits.localMemory = 8192;
    EXPECT_EQ(algorithm(512, CV_8U, CV_32F), "tiles, byte");
}

TEST(Plan, AvoidsDoublesWhereTheyAreSlower) {
    const auto algorithm = [](int doubleCost, int variables, int depth) {
        DeviceTraits traits = gpu(0);
        traits.doubleCost = doubleCost;
        return planFor(shapeOf(100000, variables, depth, CV_64F), traits).algorithm;
    };
    EXPECT_EQ(algorithm(64, 3, CV_32F), "narrow, float pairs");
    EXPECT_EQ(algorithm(64, 512, CV_64F), "tiles, float pairs");
    EXPECT_EQ(algorithm(32, 512, CV_32F), "tiles, double");
    EXPECT_EQ(algorithm(16, 512, CV_16U), "tiles, integer");
    EXPECT_EQ(algorithm(4, 512, CV_16U), "tiles, double");
}

TEST(Plan, KeepsEachWaveOfGroupsWithinTheBudget) {
    DeviceTraits traits = gpu(0);
    traits.launchBudget = 1e10;
    for (const int variables : {3, 64, 8192}) {
        const Plan plan = planFor(shapeOf(1 << 30, variables, CV_32F, CV_32F), traits);
        const double products = 0.5 * (1 << 30) * variables * variables;
        const double shareOfAWave = std::min(1.0, 132.0 / double(plan.schedule.slots()));
        EXPECT_LE(products / plan.rounds * shareOfAWave, traits.launchBudget);
    }
}

TEST(Plan, ScratchMemoryDoesNotGrowWithTheSamples) {
    for (const int variables : {3, 64, 2048}) {
        const Plan some = planFor(shapeOf(1 << 24, variables, CV_32F, CV_64F), gpu(90));
        const Plan many = planFor(shapeOf(INT_MAX, variables, CV_32F, CV_64F), gpu(90));
        EXPECT_EQ(many.productBytes + many.marginalBytes, some.productBytes + some.marginalBytes);
    }
}

TEST(Plan, EveryTileShapeDividesEvenlyAmongItsWorkItems) {
    DeviceTraits laptop = gpu(0);
    laptop.fewRegisters = true;
    for (const DeviceTraits& traits : {gpu(90), laptop})
        for (const TileShape& tile : tuningFor(traits).tiles) {
            EXPECT_EQ(tile.loaders() % (tile.panels * tile.tile / tile.run), 0);
            EXPECT_EQ(tile.stageRows() % (4 * tile.slices), 0);
            EXPECT_EQ(tile.tile % tile.warpRows + tile.tile % tile.warpColumns, 0);
        }
}

RC_GTEST_PROP(Plan, FitsSmallDevicesAndFillsLargeOnes, (uint32_t seed)) {
    cv::RNG rng(seed + 1);
    const Shape shape =
        shapeOf(1 << 26, int(std::exp(rng.uniform(0.0, 9.0))), rng.uniform(0, 7), CV_64F);
    DeviceTraits traits = gpu(0);
    traits.maxGroupSize = 64;
    traits.localMemory = 16384;
    const Plan small = planFor(shape, traits);
    RC_ASSERT(small.groupSize <= 64U && small.helperGroupSize <= 64U);
    RC_ASSERT(double(planFor(shape, gpu(90)).schedule.slots()) >= 0.9 * 132);
}

}  // namespace
