// y = matrix (x - centre) + bias for every sample x: the one operation behind projection,
// back-projection, whitening and the Mahalanobis distance.
#pragma once

#include "covariance/cpu_reader.hpp"
#include "runtime/device_traits.hpp"

#include <map>
#include <mutex>
#include <string>

namespace cv::cvx::detail {

class AffineMap {
public:
    /// An empty `centre` or `bias` is zero. The zeros of a lower-triangular matrix are skipped.
    AffineMap(const Mat_<double>& matrix, const Mat& centre, const Mat& bias,
              bool isTriangular = false);

    /// Gives y for each sample, laid out like the samples; or, with `lengthOnly`, just its length.
    /// The request's samples, layout and result depth count.
    void apply(const cov::Request& request, OutputArray result, bool lengthOnly) const;

    /// The CPU path of apply() for a valid request, as part of some other operation.
    Mat onCpu(const cov::Request& request, bool lengthOnly) const;

private:
    bool usesPlanes() const;
    const char* cpuAlgorithm(const cov::Request& request) const;
    void mapPlanes(const cov::SampleSet& set, Range samples, bool lengthOnly, const cov::View& to,
                   Mat& result) const;
    Size resultSize(const cov::Request& request, bool lengthOnly) const;
    /// The centre as a lane holds it, and a bias that makes up for its rounding.
    std::pair<Mat, Mat> offsetsFor(int laneDepth) const;
    UMat coefficientsOnDevice(int laneDepth, int stepVariables, int chunk) const;
    std::string onDevice(const cov::Request& request, OutputArray result, bool lengthOnly,
                         const runtime::DeviceTraits& traits) const;

    Mat_<double> matrix_, centre_, bias_;
    bool isTriangular_;
    mutable std::mutex mutex_;
    mutable std::map<std::tuple<const void*, int, int, int>, UMat> uploads_;
};

/// Floats serve a float result, unless they cannot hold the samples.
inline int laneDepthOf(const cov::Request& request) {
    return request.x.depth() == CV_32S || request.x.depth() == CV_64F ? CV_64F
                                                                      : request.resultDepth;
}

}  // namespace cv::cvx::detail
