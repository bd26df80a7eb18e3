// The sweep's kinds of convolution.
#include "workloads/random_case.hpp"

#include <opencv2/cvx.hpp>
#include <opencv2/imgproc.hpp>

namespace workloads {
namespace {

using cv::InputArray;
using cv::OutputArray;

constexpr double maxValues = 2.5e8;

template <bool isSeparable>
void filter(Workload& w, Draw d) {
    const int taps = logUniform(d.rng, 2, 65);
    cv::Mat kernel = randomMatrix(isSeparable ? 1 : taps, taps, CV_32F);
    kernel /= cv::sum(kernel)[0];
    w.description += cv::format(", k = %d", taps);
    w.bytes *= 2;
    // A transform costs about as much as 100 taps, however large the kernel.
    w.flops = 2 * d.values() * std::min(100, isSeparable ? 2 * taps : taps * taps);
    const auto callOf = [=](auto dense, auto separable) {
        return [=](InputArray in, OutputArray out) {
            isSeparable ? separable(in, out, -1, kernel, kernel, {-1, -1}, 0, cv::BORDER_DEFAULT)
                        : dense(in, out, -1, kernel, {-1, -1}, 0, cv::BORDER_DEFAULT);
        };
    };
    w.cvx = callOf(cvx::filter2D, cvx::sepFilter2D);
    if (d.depth != CV_8S && d.depth != CV_32S)
        w.stock = callOf(cv::filter2D, cv::sepFilter2D);
}

const KindRegistration registration([] {
    return std::vector<Kind>{{"convolution/filter2D", Input::Image, maxValues, filter<false>},
                             {"convolution/sepFilter2D", Input::Image, maxValues, filter<true>}};
});

}  // namespace
}  // namespace workloads
