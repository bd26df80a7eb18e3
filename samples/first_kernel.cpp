// A custom kernel that serves every depth, channel count and ROI.
#include <opencv2/cvx.hpp>

#include <iostream>

int main() try {
    //! [kernel]
    const char* source = R"(
        kernel void mirror(CVX_IN(src), CVX_OUT(dst), float gain) {
            const int x = get_global_id(0), y = get_global_id(1);
            cvx_store(dst, x, y, gain * cvx_load(src, src.cols - 1 - x, y));
        })";
    const cvx::ocl::Kernel mirror(source, "mirror");

    cvx::ocl::selectDevice("");  // the first GPU, else the CPU
    cv::UMat src(480, 640, CV_8UC3), dst(src.size(), src.type());
    cv::randu(src, cv::Scalar::all(0), cv::Scalar::all(256));
    mirror.run(dst.size(), src, dst, 2);
    //! [kernel]

    cv::Mat expected;
    cv::flip(src.getMat(cv::ACCESS_READ), expected, 1);
    const double error = cv::norm(dst.getMat(cv::ACCESS_READ), 2 * expected, cv::NORM_INF);
    std::cout << "largest difference from cv::flip: " << error << '\n';
    return error == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
