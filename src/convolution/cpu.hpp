#pragma once

#include "convolution/job.hpp"
#include "runtime/arrays.hpp"

namespace cv::cvx::convolution {

/// The steps of a convolution on the CPU. DeviceBackend has the same members, and describes them.
class HostBackend {
public:
    using Array = Mat;

    /// The caller's own Mat, or a temporary if the result is no Mat or overlaps one of `inputs`.
    class Output {
    public:
        Output(OutputArray output, Size size, int type, std::initializer_list<Mat> inputs);
        const Mat& array() const { return array_; }
        void commit() const;

    private:
        _OutputArray output_;
        Mat array_;
        bool isTemporary_;
    };

    static Mat input(InputArray array, bool withParent = false) {
        return runtime::hostInput(array, withParent);
    }
    static HostBackend fresh() { return {}; }
    static Mat temporary(Size size, int type) { return Mat(size, type); }
    /// Double precision costs less here than summing poorly covered outputs anew.
    static int renormalisingDepth(int /*workDepth*/) { return CV_64F; }
    static void finish() {}

    static ConvolveAlgorithm correlate(const Job<Mat>& job, ConvolveAlgorithm forced);

    static void splitMissing(const Source<Mat>& source, const Mat& mask, Point maskCorner,
                             const SplitSource<Mat>& split);
    static void renormalise(const SplitSource<Mat>& split, const PartialSums<Mat>& partial,
                            const Target<Mat>& target, double delta);

    static void startEstimate(const Mat& estimate);
    static void compareWithObserved(const Mat& observed, const Mat& blurred,
                                    const RatioLimits& limits);
    static void correctEstimate(const Mat& estimate, const Mat& correction);
};

}  // namespace cv::cvx::convolution
