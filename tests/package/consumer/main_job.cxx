// Selects a device and computes a covariance, and touches each library that cvx depends on.
#include <opencv2/cvx.hpp>

#include <iostream>

int main() {
    const cvx::ocl::DeviceInfo device = cvx::ocl::selectDevice("");
    const cv::Mat samples(cv::Matx33d(-1, 1, 2, -2, 3, 1, 4, 0, 3));
    cv::UMat onDevice, covar;
    samples.copyTo(onDevice);
    cvx::covariance(onDevice, covar);
    CV_Assert(cvx::lastExecution().openCL);
    CV_Assert(std::abs(covar.getMat(cv::ACCESS_READ).at<double>(0, 0) - 31.0 / 3) < 1e-11);

    // The variances are 62/9, 14/9 and 6/9.
    const cvx::PCA pca(samples, cv::noArray(), cv::PCA::DATA_AS_ROW);
    CV_Assert(std::abs(cv::sum(pca.eigenvalues)[0] - 82.0 / 9) < 1e-11);
    CV_Assert(cvx::ocl::diagnose().ok);

    std::cout << "cvx works with OpenCV " CV_VERSION " on " << device.name << '\n';
    return 0;
}
