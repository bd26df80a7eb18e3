// Timing one workload one way.
#pragma once

#include "workloads/workload.hpp"

#include <opencv2/cvx.hpp>

namespace cli {

/// One way to run a workload.
struct Runner {
    std::string label;
    std::string selector;  ///< "disabled" means on a Mat.
    bool stock;
};

struct Result {
    const workloads::Workload* workload;
    Runner runner;
    std::string algorithm;
    double seconds = 0, error = 0;
    double speedUp = 0;  ///< Over stock OpenCV on a Mat; 0 if that did not run.
};

/// The devices that `selectors` name, or all if there are none. Says on stderr which they are.
std::vector<cvx::ocl::DeviceInfo> chooseDevices(const std::vector<std::string>& selectors);

/// The indices of the workloads' names that any regular expression matches. Each must match some;
/// `cure` ends the message if not.
std::vector<size_t> matching(const std::vector<std::string>& patterns,
                             const std::vector<std::string>& names, const std::string& cure);

/// Repeats the call for about `budget` seconds. If `data` is a ROI, so is the timed input.
Result measure(const workloads::Workload& workload, const cv::Mat& data, const Runner& runner,
               double budget);

double gigaRate(const Result& result);
const char* rateUnit(const Result& result);

}  // namespace cli
