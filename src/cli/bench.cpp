#include "commands.hpp"
#include "measure.hpp"
#include "output.hpp"
#include "report.hpp"

#include <opencv2/cvx.hpp>

#include <fstream>
#include <iostream>
#include <utility>

namespace cli {
namespace {

using workloads::Workload;

std::vector<const Workload*> chooseWorkloads(const BenchOptions& options) {
    std::vector<const Workload*> chosen;
    std::vector<std::string> names;
    for (const Workload& workload : workloads::all())
        names.push_back(workload.name);
    for (const size_t index : matching(options.patterns, names, "`cvx bench --list` names them"))
        chosen.push_back(&workloads::all()[index]);
    if (options.patterns.empty())
        for (const Workload& workload : workloads::all())
            if (workload.quick || options.list)
                chosen.push_back(&workload);
    return chosen;
}

std::vector<Runner> chooseRunners(const BenchOptions& options,
                                  const std::vector<cvx::ocl::DeviceInfo>& devices) {
    std::vector<Runner> runners;
    if (!options.skipStock)
        runners.push_back({"stock OpenCV", "disabled", true});
    if (!options.skipCpu)
        runners.push_back({"cvx CPU path", "disabled", false});
    for (const cvx::ocl::DeviceInfo& device : devices) {
        if (options.stockUMat)
            runners.push_back({"stock " + device.selector, device.selector, true});
        runners.push_back({"cvx " + device.selector, device.selector, false});
    }
    return runners;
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
            Result result = measure(workload, data, runner, budget);
            if (runner.stock && runner.selector == "disabled")
                stockSeconds = result.seconds;
            result.speedUp = stockSeconds / result.seconds;
            results.push_back(result);
        }
    }
    return results;
}

void printAsJson(const std::vector<Result>& results) {
    Json list = Json::array();
    for (const Result& r : results)
        list.push_back({{"workload", r.workload->name},
                        {"description", r.workload->description},
                        {"runner", r.runner.label},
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
                        r.runner.label, cv::format("%.1f", r.seconds * 1e6),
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
    const std::vector<cvx::ocl::DeviceInfo> devices = chooseDevices(options.selectors);
    // Finds a bad path before the long run, and leaves an earlier report whole until after it.
    if (!options.report.empty() && !std::ofstream(options.report, std::ios::app))
        throw std::invalid_argument("cannot write the report " + options.report +
                                    "; check its folder");
    const std::vector<Result> results =
        measureAll(chosen, chooseRunners(options, devices), options.seconds);
    (options.json ? printAsJson : printAsTable)(results);
    if (!options.report.empty() &&
        !(std::ofstream(options.report) << reportPage(results, devices) << std::flush))
        throw std::runtime_error("writing the report " + options.report +
                                 " failed; check the disk");
    return 0;
}

}  // namespace cli
