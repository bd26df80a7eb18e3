// Runs the plans of each kind of hardware, for Oclgrind and other compilers to judge.
#include "covariance/reference.hpp"
#include "reliability/catalogue.hpp"

namespace reliability {
namespace {

using covariance_test::Hardware;

class Kernels : public testing::TestWithParam<Call> {
protected:
    static void expectRightOn(Hardware hardware) {
        const Call& call = GetParam();
        const Mats expected = call.expected();
        const auto traits = covariance_test::pretend(hardware);
        UMats in = upload(call.inputs), out;
        call(in, out);
        EXPECT_EQ(mismatch(out, expected), "");
        if (hardware == Hardware::Small && call.traits & needsDoubles) {
            EXPECT_FALSE(cvx::lastExecution().openCL);
        } else if (!call.reference) {
            EXPECT_TRUE(support::ranOnTestDevice());
        }
    }
};

TEST_P(Kernels, OfThisDevice) {
    expectRightOn(Hardware::Own);
}

TEST_P(Kernels, OfAGpu) {
    expectRightOn(Hardware::Gpu);
    if (GetParam().traits & hasTensorTwin)
        expectRightOn(Hardware::Tensor);
}

TEST_P(Kernels, OfASmallGpu) {
    expectRightOn(Hardware::Small);
}

INSTANTIATE_TEST_SUITE_P(, Kernels, testing::ValuesIn(catalogue(hostWork)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace reliability
