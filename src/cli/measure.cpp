#include "measure.hpp"

#include <chrono>
#include <iostream>
#include <regex>

namespace cli {
namespace {

using workloads::Workload;

/// The median time of a warm call. Stock OpenCV can take many seconds, so on the host, where
/// nothing is compiled, a slow first call is the only one.
double medianSeconds(const std::function<void()>& call, double budget, bool compiles) {
    const auto timeOnce = [&] {
        const auto start = std::chrono::steady_clock::now();
        call();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    const double first = timeOnce();
    if (!compiles && first > 1)
        return first;
    std::vector<double> times;
    for (double total = 0; total <= budget || (times.size() < 3 && total < 1);
         total += times.back())
        times.push_back(timeOnce());
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

template <typename Input, typename Output>
Result measureOn(const Workload& workload, const cv::Mat& data, const Runner& runner,
                 double budget) {
    constexpr bool onDevice = std::is_same_v<Input, cv::UMat> || std::is_same_v<Output, cv::UMat>;
    cv::Size whole;
    cv::Point origin;
    data.locateROI(whole, origin);
    Input input;
    Output output;
    cv::Mat(whole, data.type(), const_cast<uchar*>(data.datastart), data.step).copyTo(input);
    input = input(cv::Rect(origin, data.size()));
    const auto call = [&] {
        (runner.stock ? workload.stock : workload.cvx)(input, output);
        if (onDevice)
            cv::ocl::finish();
    };
    Result result{
        &workload, runner, {}, medianSeconds(call, budget, runner.selector != "disabled")};
    if (!runner.stock && !workload.needsDevice && !workload.isOnOtherThread) {
        const cvx::Execution execution = cvx::lastExecution();
        result.algorithm = execution.algorithm;
        if (!execution.reason.empty())
            result.algorithm += " on the CPU path: " + execution.reason;
    }
    if (workload.error) {
        cv::Mat host;
        output.copyTo(host);
        result.error = workload.error(data, host);
    }
    return result;
}

}  // namespace

std::vector<cvx::ocl::DeviceInfo> chooseDevices(const std::vector<std::string>& selectors) {
    std::vector<cvx::ocl::DeviceInfo> devices;
    for (const std::string& selector : selectors)
        if (const auto device = cvx::ocl::selectDevice(selector); device.selector != "disabled")
            devices.push_back(device);
    if (selectors.empty())
        devices = cvx::ocl::listDevices();
    for (const cvx::ocl::DeviceInfo& device : devices)
        std::cerr << device.selector << " is " << device.name << '\n';
    return devices;
}

std::vector<size_t> matching(const std::vector<std::string>& patterns,
                             const std::vector<std::string>& names, const std::string& cure) {
    std::vector<size_t> chosen;
    for (const std::string& pattern : patterns) {
        std::regex expression;
        try {
            expression.assign(pattern, std::regex::icase);
        } catch (const std::regex_error&) {
            throw std::invalid_argument("\"" + pattern + "\" is not a regular expression");
        }
        bool matches = false;
        for (size_t i = 0; i < names.size(); ++i)
            if (std::regex_search(names[i], expression)) {
                matches = true;
                if (std::find(chosen.begin(), chosen.end(), i) == chosen.end())
                    chosen.push_back(i);
            }
        if (!matches)
            throw std::invalid_argument(
                cv::format("no workload matches \"%s\"; %s", pattern.c_str(), cure.c_str()));
    }
    return chosen;
}

Result measure(const Workload& workload, const cv::Mat& data, const Runner& runner, double budget) {
    const bool onHost = cvx::ocl::selectDevice(runner.selector).selector == "disabled";
    const bool givesMat = onHost || workload.givesMat;
    const auto on = onHost || workload.takesMat
                        ? (givesMat ? measureOn<cv::Mat, cv::Mat> : measureOn<cv::Mat, cv::UMat>)
                        : (givesMat ? measureOn<cv::UMat, cv::Mat> : measureOn<cv::UMat, cv::UMat>);
    return on(workload, data, runner, budget);
}

double gigaRate(const Result& result) {
    return (result.workload->flops + result.workload->bytes) / result.seconds / 1e9;
}

const char* rateUnit(const Result& result) {
    return result.workload->flops > 0 ? "GFLOP/s" : "GB/s";
}

}  // namespace cli
