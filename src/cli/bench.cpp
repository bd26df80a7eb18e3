#include "commands.hpp"
#include "output.hpp"
#include "workloads/workload.hpp"

#include <opencv2/cvx.hpp>

#include <chrono>
#include <iostream>
#include <regex>
#include <utility>

namespace cli {
namespace {

using workloads::Workload;

/// One way to run a workload.
struct Runner {
    std::string label;
    std::string selector;  ///< "disabled" means on a Mat.
    bool stock;
};

struct Result {
    const Workload* workload;
    std::string runner, algorithm;
    double seconds = 0, error = 0;
    double speedUp = 0;  ///< Over stock OpenCV on a Mat; 0 if that did not run.
};

std::vector<const Workload*> chooseWorkloads(const BenchOptions& options) {
    std::vector<const Workload*> chosen;
    for (const std::string& pattern : options.patterns) {
        std::regex expression;
        try {
            expression.assign(pattern, std::regex::icase);
        } catch (const std::regex_error&) {
            throw std::invalid_argument("\"" + pattern + "\" is not a regular expression");
        }
        const size_t before = chosen.size();
        for (const Workload& workload : workloads::all())
            if (std::regex_search(workload.name, expression))
                chosen.push_back(&workload);
        if (chosen.size() == before)
            throw std::invalid_argument("no workload matches \"" + pattern +
                                        "\"; `cvx bench --list` names them");
    }
    if (options.patterns.empty())
        for (const Workload& workload : workloads::all())
            if (workload.quick || options.list)
                chosen.push_back(&workload);
    return chosen;
}

std::vector<Runner> chooseRunners(const BenchOptions& options) {
    std::vector<cvx::ocl::DeviceInfo> devices;
    for (const std::string& selector : options.selectors)
        devices.push_back(cvx::ocl::selectDevice(selector));
    if (options.selectors.empty())
        devices = cvx::ocl::listDevices();

    std::vector<Runner> runners;
    if (!options.skipStock)
        runners.push_back({"stock OpenCV", "disabled", true});
    if (!options.skipCpu)
        runners.push_back({"cvx CPU path", "disabled", false});
    for (const cvx::ocl::DeviceInfo& device : devices) {
        if (device.selector == "disabled")
            continue;
        std::cerr << device.selector << " is " << device.name << '\n';
        if (options.stockUMat)
            runners.push_back({"stock " + device.selector, device.selector, true});
        runners.push_back({"cvx " + device.selector, device.selector, false});
    }
    return runners;
}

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

template <typename Array>
Result measure(const Workload& workload, const cv::Mat& data, const Runner& runner, double budget) {
    constexpr bool onDevice = std::is_same_v<Array, cv::UMat>;
    Array input, output;
    data.copyTo(input);
    const auto call = [&] {
        (runner.stock ? workload.stock : workload.cvx)(input, output);
        if (onDevice)
            cv::ocl::finish();
    };
    Result result{&workload, runner.label, {}, medianSeconds(call, budget, onDevice)};
    if (!runner.stock) {
        const cvx::Execution execution = cvx::lastExecution();
        result.algorithm = execution.algorithm;
        if (!execution.reason.empty())
            result.algorithm += " on the CPU path: " + execution.reason;
    }
    cv::Mat host;
    output.copyTo(host);
    result.error = workload.error(data, host);
    return result;
}

std::vector<Result> measureAll(const std::vector<const Workload*>& chosen,
                               const std::vector<Runner>& runners, double budget) {
    std::vector<Result> results;
    for (size_t i = 0; i < chosen.size(); ++i) {
        const Workload& workload = *chosen[i];
        std::cerr << '[' << i + 1 << '/' << chosen.size() << "] " << workload.name << '\n';
        const cv::Mat data = workload.makeInput();
        double stockSeconds = 0;
        for (const Runner& runner : runners) {
            if (runner.stock && !workload.stock)
                continue;
            const bool onHost = cvx::ocl::selectDevice(runner.selector).selector == "disabled";
            Result result = onHost ? measure<cv::Mat>(workload, data, runner, budget)
                                   : measure<cv::UMat>(workload, data, runner, budget);
            if (onHost && runner.stock)
                stockSeconds = result.seconds;
            result.speedUp = stockSeconds / result.seconds;
            results.push_back(result);
        }
    }
    return results;
}

double gigaRate(const Result& result) {
    return (result.workload->flops + result.workload->bytes) / result.seconds / 1e9;
}

const char* rateUnit(const Result& result) {
    return result.workload->flops > 0 ? "GFLOP/s" : "GB/s";
}

void printAsJson(const std::vector<Result>& results) {
    Json list = Json::array();
    for (const Result& r : results)
        list.push_back({{"workload", r.workload->name},
                        {"description", r.workload->description},
                        {"runner", r.runner},
                        {"algorithm", r.algorithm},
                        {"microseconds", r.seconds * 1e6},
                        {"rate", gigaRate(r)},
                        {"rateUnit", rateUnit(r)},
                        {"speedUp", r.speedUp > 0 ? Json(r.speedUp) : Json()},
                        {"error", r.error}});
    printJson(list);
}

void printAsTable(const std::vector<Result>& results) {
    std::vector<std::vector<std::string>> rows{
        {"workload", "", "runner", "time (us)", "rate", "", "speed-up", "error", "algorithm"}};
    const Workload* previous = nullptr;
    for (const Result& r : results) {
        const bool isFirst = std::exchange(previous, r.workload) != r.workload;
        rows.push_back({isFirst ? r.workload->name : "", isFirst ? r.workload->description : "",
                        r.runner, cv::format("%.1f", r.seconds * 1e6),
                        cv::format("%.1f", gigaRate(r)), rateUnit(r),
                        r.speedUp > 0 ? cv::format("%.1fx", r.speedUp) : "-",
                        cv::format("%.1e", r.error), r.algorithm});
    }
    printTable(rows, "lllrrlrrl");
}

}  // namespace

int bench(const BenchOptions& options) {
    const std::vector<const Workload*> chosen = chooseWorkloads(options);
    if (options.list) {
        std::vector<std::vector<std::string>> rows;
        rows.reserve(chosen.size());
        for (const Workload* workload : chosen)
            rows.push_back({workload->name, workload->description});
        printTable(rows, "ll");
        return 0;
    }
    cvx::setPortableMode(options.portable);
    const std::vector<Result> results = measureAll(chosen, chooseRunners(options), options.seconds);
    (options.json ? printAsJson : printAsTable)(results);
    return 0;
}

}  // namespace cli
