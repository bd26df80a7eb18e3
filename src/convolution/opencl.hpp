#pragma once

#include "convolution/job.hpp"
#include "runtime/arrays.hpp"
#include "runtime/scratch.hpp"

#include <list>

namespace cv::cvx::convolution {

/// The steps of a convolution on this thread's device. HostBackend has the same members.
class DeviceBackend {
public:
    using Array = UMat;
    using Output = runtime::DeviceOutput;

    explicit DeviceBackend(const runtime::DeviceTraits& device)
        : device_(device), tuning_(tuningFor(device)) {}

    static UMat input(InputArray array, bool withParent = false) {
        return runtime::deviceInput(array, withParent);
    }
    /// A backend for the same device, with temporaries of its own.
    DeviceBackend fresh() const { return DeviceBackend(device_); }
    /// An uninitialised, continuous image that lives as long as the backend.
    UMat temporary(Size size, int type);
    /// The work depth for a correlation with missing pixels whose result needs `workDepth`.
    static int renormalisingDepth(int workDepth) { return workDepth; }
    /// Waits for the work so far.
    static void finish() { cv::ocl::finish(); }

    /// Runs `job` with the algorithm `forced`, or the cheapest, and returns the one that it used.
    ConvolveAlgorithm correlate(const Job<UMat>& job, ConvolveAlgorithm forced) const;

    /// Fills `split` from the origin of `source` on. `mask`, if any, has its corner at
    /// `maskCorner`.
    void splitMissing(const Source<UMat>& source, const UMat& mask, Point maskCorner,
                      const SplitSource<UMat>& split) const;
    void renormalise(const SplitSource<UMat>& split, const PartialSums<UMat>& partial,
                     const Target<UMat>& target, double delta) const;

    /// The steps of Richardson-Lucy. All but `observed` are temporaries of the work depth.
    void startEstimate(const UMat& estimate) const;
    void compareWithObserved(const UMat& observed, const UMat& blurred,
                             const RatioLimits& limits) const;
    void correctEstimate(const UMat& estimate, const UMat& correction) const;

private:
    runtime::DeviceTraits device_;
    const Tuning& tuning_;
    std::list<runtime::Scratch> temporaries_;
};

}  // namespace cv::cvx::convolution
