#include "app_kernels.hpp"

#include <opencv2/cvx.hpp>

int main(int argc, char** /*argv*/) {
    cvx::ocl::selectDevice("");
    const cv::UMat out(1, 1, CV_32S);
    cvx::ocl::Kernel::fromFiles(app::kernels(), "answer.cl", "answer").run(1, out);
    const bool cacheIsAsExpected = argc == 1 || cvx::ocl::buildCounts().compiled == 0;
    return out.getMat(cv::ACCESS_READ).at<int>(0) == 42 && cacheIsAsExpected ? 0 : 1;
}
