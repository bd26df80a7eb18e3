// A benchmark case, described once for `cvx bench` and the Google Benchmark suites.
#pragma once

#include <opencv2/core.hpp>

#include <functional>
#include <string>
#include <vector>

namespace workloads {

struct Workload {
    using Call = std::function<void(cv::InputArray input, cv::OutputArray output)>;

    std::string name;              ///< "covariance/C1"
    std::string description;       ///< "8294400 x 3, 8U to 64F"
    bool quick = false;            ///< Whether plain `cvx bench` runs it: seconds on any machine.
    double bytes = 0;              ///< The least memory traffic, for a memory-bound case; else 0.
    double flops = 0;              ///< The useful arithmetic, for a compute-bound case; else 0.
    bool needsDevice = false;      ///< Whether it has no CPU path.
    bool isOnOtherThread = false;  ///< If so, or with no CPU path, lastExecution() is not its.
    bool takesMat = false, givesMat = false;  ///< Whether that side is a Mat on a device too.
    std::function<cv::Mat()> makeInput;
    Call cvx;
    Call stock;  ///< The same job in stock OpenCV, if it has one.
    /// The error of `output` against an independent reference, in the units of the contract.
    std::function<double(const cv::Mat& input, const cv::Mat& output)> error;
};

/// Every workload, in the order of registration within each operation.
const std::vector<Workload>& all();

/// Adds an operation's workloads to all(), from a static object in the operation's file.
struct Registration {
    explicit Registration(std::vector<Workload> (*make)()) noexcept;
};

/// Seeded values, uniform over an integer depth's range, or over [0, 255) for floats.
cv::Mat randomMatrix(int rows, int cols, int type);

}  // namespace workloads
