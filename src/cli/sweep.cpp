// Times random cases, and ranks them by three measures of slowness.
#include "commands.hpp"
#include "measure.hpp"
#include "output.hpp"
#include "workloads/random_case.hpp"

#include <iostream>

namespace cli {
namespace {

constexpr double secondsPerCall = 0.01;

struct Timing {
    std::string name, description, algorithm;
    double bytes, flops, seconds;
    double overStock;    ///< Time over stock OpenCV's; 0 if that was not run.
    double overAligned;  ///< Time for each value over that of the aligned neighbour.
    double overRoofline = 0;
};

Timing timeCase(const workloads::RandomCase& c, const cv::Mat& odd, const cv::Mat& aligned,
                const Runner& runner) {
    const Result result = measure(c.odd, odd, runner, secondsPerCall);
    const double neighbour = measure(c.aligned, aligned, runner, secondsPerCall).seconds;
    const double stock =
        c.odd.stock ? measure(c.odd, odd, {{}, runner.selector, true}, secondsPerCall).seconds
                    : INFINITY;
    // A larger neighbour may be no slower, where a call is all overhead; that is not the odd size's
    // fault.
    const double sizeRatio = std::max(1.0, c.odd.bytes / c.aligned.bytes);
    return {c.odd.name,
            c.odd.description,
            result.algorithm,
            c.odd.bytes,
            c.odd.flops,
            result.seconds,
            result.seconds / stock,
            result.seconds / neighbour / sizeRatio};
}

/// The roof is the best that any case reached: the least time, the most bytes and the most flops a
/// second.
void compareWithRoofline(std::vector<Timing>& timings) {
    double latency = INFINITY, byteRate = 0, flopRate = 0;
    for (const Timing& t : timings) {
        latency = std::min(latency, t.seconds);
        byteRate = std::max(byteRate, t.bytes / t.seconds);
        flopRate = std::max(flopRate, t.flops / t.seconds);
    }
    for (Timing& t : timings)
        t.overRoofline = t.seconds / std::max({latency, t.bytes / byteRate, t.flops / flopRate});
}

void printRanking(std::vector<Timing> timings, double Timing::*ratio, const char* title,
                  double limit, int shown) {
    const auto isUnmeasured = [&](const Timing& t) { return t.*ratio == 0; };
    timings.erase(std::remove_if(timings.begin(), timings.end(), isUnmeasured), timings.end());
    std::sort(timings.begin(), timings.end(),
              [&](const Timing& a, const Timing& b) { return a.*ratio > b.*ratio; });
    std::cout << '\n'
              << title << ": "
              << std::count_if(timings.begin(), timings.end(),
                               [&](const Timing& t) { return t.*ratio > limit; })
              << " of " << timings.size() << " above " << limit << '\n';
    timings.resize(std::min<size_t>(timings.size(), shown));
    std::vector<std::vector<std::string>> rows;
    rows.reserve(timings.size());
    for (const Timing& t : timings)
        rows.push_back({cv::format("%.2fx", t.*ratio), cv::format("%.1f us", t.seconds * 1e6),
                        t.name, t.description, t.algorithm});
    printTable(rows, "rrlll");
}

}  // namespace

int sweep(const SweepOptions& options) {
    std::vector<Runner> runners;
    if (!options.skipCpu)
        runners.push_back({"the CPU path", "disabled", false});
    for (const cvx::ocl::DeviceInfo& device : chooseDevices(options.selectors))
        runners.push_back({device.selector, device.selector, false});

    std::vector<std::vector<Timing>> timings(runners.size());
    for (int i = 0; i < options.cases; ++i) {
        const workloads::RandomCase c =
            workloads::randomCase(options.firstSeed + i, options.maxValues);
        std::cerr << '[' << i + 1 << '/' << options.cases << "] " << c.odd.name << ", "
                  << c.odd.description << '\n';
        const cv::Mat odd = c.odd.makeInput(), aligned = c.aligned.makeInput();
        for (size_t r = 0; r < runners.size(); ++r)
            timings[r].push_back(timeCase(c, odd, aligned, runners[r]));
    }
    for (size_t r = 0; r < runners.size(); ++r) {
        compareWithRoofline(timings[r]);
        std::cout << (r ? "\n" : "") << "On " << runners[r].label
                  << ". Each case starts with its seed.\n";
        printRanking(timings[r], &Timing::overStock, "Time over stock OpenCV's", 1, options.rows);
        printRanking(timings[r], &Timing::overAligned, "Time over the aligned neighbour's", 1.5,
                     options.rows);
        printRanking(timings[r], &Timing::overRoofline, "Time over the roofline", 10, options.rows);
    }
    return 0;
}

}  // namespace cli
