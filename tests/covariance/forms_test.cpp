// Each kind of call in each layout, against the reference.
#include "covariance/trial.hpp"
#include "support/instruction_set.hpp"

#include <rapidcheck/gtest.h>

namespace {

using namespace covariance_test;
using testing::AssertionResult;

/// Each case builds a program, which takes PoCL too long. There this tests the CPU path.
RC_GTEST_PROP(Forms, HoldForAnyCase, (uint32_t seed)) {
    const cvx::ocl::DeviceInfo device = cvx::ocl::currentDevice();
    const bool isGpu = device.type == "GPU";
    const cvx::ocl::DeviceScope scope(isGpu ? device.selector : "disabled");
    for (uint32_t k = 0; k < (isGpu ? 1 : 8); ++k) {
        const support::InstructionSet instructions(k);
        const Hardware others[] = {Hardware::Gpu, Hardware::ByteDots, Hardware::FewRegisters};
        const AssertionResult result =
            check(randomCase(seed + k, seed % 3 ? Hardware::Own : others[seed / 3 % 3]));
        RC_LOG() << result.message() << '\n';
        RC_ASSERT(bool(result));
    }
}

class EachForm : public testing::TestWithParam<Case> {};

TEST_P(EachForm, MeetsTheContract) {
    EXPECT_TRUE(check(GetParam()));
}

using H = Hardware;
const Case cases[] = {
    {H::Tensor, Masked, 37, 211, 3, CV_8U, CV_64F, ImageRoi},
    {H::Tensor, Masked, 20, 150, 21, CV_16S, CV_64F, Rows},
    {H::ByteDots, Sets, 5, 90, 70, CV_8U, CV_32F, Rows},
    {H::Gpu, Weighted, 9, 101, 2, CV_32F, CV_64F, RowsRoi},
    {H::Gpu, Cross, 50, 99, 5, CV_32F, CV_32F, ImageRoi, 2},
    {H::Tensor, Cross, 10, 307, 40, CV_8S, CV_64F, RowsRoi, 37},
    {H::Gpu, Sets, 7, 4501, 3, CV_16S, CV_32F, Rows},
    {H::Gpu, Rects, 40, 50, 3, CV_32F, CV_32F, Image},
    {H::Gpu, Scrambled, 1, 301, 70, CV_32F, CV_32F, ColumnsRoi},
    {H::Own, Scrambled, 1, 130, 3, CV_32F, CV_32F, ColumnsRoi},
    {H::Own, List, 7, 97, 19, CV_8U, CV_64F, Rows},
};
INSTANTIATE_TEST_SUITE_P(Forms, EachForm, testing::ValuesIn(cases));

}  // namespace
