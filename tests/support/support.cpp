#include "support/support.hpp"

#include <cstring>

namespace support {

bool hasDevice() {
    return cvx::ocl::currentDevice().selector != "disabled";
}

cv::UMat upload(const cv::Mat& matrix) {
    cv::UMat array;
    matrix.copyTo(array);
    return array;
}

cv::Mat download(cv::InputArray array) {
    cv::Mat matrix;
    array.copyTo(matrix);
    return matrix;
}

cv::Mat toDoubles(const cv::Mat& matrix) {
    cv::Mat doubles;
    matrix.convertTo(doubles, CV_64F);
    for (int y = 0; matrix.depth() == CV_32S && y < matrix.rows; ++y)
        std::copy_n(matrix.ptr<int>(y), matrix.cols * matrix.channels(), doubles.ptr<double>(y));
    return doubles;
}

testing::AssertionResult identical(cv::InputArray a, cv::InputArray b) {
    const cv::Mat x = download(a), y = download(b);
    if (x.type() != y.type() || x.size() != y.size())
        return testing::AssertionFailure() << cv::typeToString(x.type()) << x.size() << " against "
                                           << cv::typeToString(y.type()) << y.size();
    if (!x.empty() && std::memcmp(x.data, y.data, x.total() * x.elemSize()) != 0)
        return testing::AssertionFailure() << "they differ by " << cv::norm(x, y, cv::NORM_INF);
    return testing::AssertionSuccess();
}

testing::AssertionResult ranOnTestDevice() {
    const cvx::Execution execution = cvx::lastExecution();
    const std::string expected = hasDevice() ? cvx::ocl::currentDevice().selector : "host";
    if (execution.openCL == hasDevice() && execution.device == expected)
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "ran on " << execution.device << ": " << execution.reason;
}

std::string errorOf(const std::function<void()>& call) {
    try {
        call();
    } catch (const cv::Exception& error) {
        return error.err;
    }
    ADD_FAILURE() << "no cv::Exception was thrown";
    return {};
}

}  // namespace support
