// Times random cases, and ranks them by three measures of slowness.
#include "commands.hpp"
#include "measure.hpp"
#include "output.hpp"
#include "workloads/random_case.hpp"

#include <iostream>
#include <map>
#include <set>

namespace cli {
namespace {

constexpr double secondsPerCall = 0.01;

constexpr double stockMark = 1, alignedMark = 1.5, rooflineMark = 10;

struct Timing {
    std::string kind, name, description, algorithm;
    double bytes, flops, seconds = INFINITY;
    double overStock = 0;    ///< Time over stock OpenCV's; 0 if that was not run.
    double overAligned = 0;  ///< Time for each value over that of the aligned neighbour.
    double overRoofline = 0;
};

Timing timeCase(int seed, const workloads::RandomCase& c, const cv::Mat& odd,
                const cv::Mat& aligned, const Runner& runner) {
    Timing t{
        workloads::kindOf(seed).name, c.odd.name, c.odd.description, {}, c.odd.bytes, c.odd.flops};
    // A larger neighbour may be no slower, where a call is all overhead; that is not the odd size's
    // fault.
    const double sizeRatio = std::max(1.0, c.odd.bytes / c.aligned.bytes);
    double neighbour = INFINITY, stock = INFINITY;
    // Other work on the machine only adds time, so a miss is timed again and the least counts.
    for (int round = 0; round < 3; ++round) {
        const Result result = measure(c.odd, odd, runner, secondsPerCall);
        t.algorithm = result.algorithm;
        t.seconds = std::min(t.seconds, result.seconds);
        neighbour =
            std::min(neighbour, measure(c.aligned, aligned, runner, secondsPerCall).seconds);
        if (c.odd.stock && (round == 0 || t.overStock > stockMark))
            stock = std::min(
                stock, measure(c.odd, odd, {{}, runner.selector, true}, secondsPerCall).seconds);
        t.overStock = t.seconds / stock;
        t.overAligned = t.seconds / neighbour / sizeRatio;
        if (t.overStock <= stockMark && t.overAligned <= alignedMark)
            break;
    }
    return t;
}

std::vector<int> chooseSeeds(const SweepOptions& options) {
    std::vector<std::string> names;
    std::string cure = "the kinds are";
    for (const workloads::Kind& kind : workloads::allKinds()) {
        names.emplace_back(kind.name);
        cure.append("\n  ").append(kind.name);
    }
    std::set<std::string> chosen;
    for (const size_t index : matching(options.patterns, names, cure))
        chosen.insert(names[index]);
    std::vector<int> seeds;
    for (int seed = options.firstSeed; int(seeds.size()) < options.cases; ++seed)
        if (chosen.empty() || chosen.count(workloads::kindOf(seed).name))
            seeds.push_back(seed);
    return seeds;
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

void printWorstOfEachKind(const std::vector<Timing>& timings) {
    std::map<std::string, std::vector<double>> worst;
    for (const Timing& t : timings) {
        std::vector<double>& row = worst.try_emplace(t.kind, 4).first->second;
        row = {row[0] + 1, std::max(row[1], t.overStock), std::max(row[2], t.overAligned),
               std::max(row[3], t.overRoofline)};
    }
    std::vector<std::vector<std::string>> rows{
        {"worst time over", "cases", "stock", "aligned", "roofline"}};
    for (const auto& [kind, row] : worst)
        rows.push_back({kind, cv::format("%.0f", row[0]),
                        row[1] > 0 ? cv::format("%.2f", row[1]) : "-", cv::format("%.2f", row[2]),
                        cv::format("%.1f", row[3])});
    std::cout << '\n';
    printTable(rows, "lrrrr");
}

}  // namespace

int sweep(const SweepOptions& options) {
    if (options.minValues > options.maxValues)
        throw std::invalid_argument("--min-values is above --max-values; raise the latter too");
    const std::vector<int> seeds = chooseSeeds(options);
    std::vector<Runner> runners;
    if (!options.skipCpu)
        runners.push_back({"the CPU path", "disabled", false});
    for (const cvx::ocl::DeviceInfo& device : chooseDevices(options.selectors))
        runners.push_back({device.selector, device.selector, false});

    std::vector<std::vector<Timing>> timings(runners.size());
    const int64 start = cv::getTickCount();
    const auto isLate = [&] {
        return double(cv::getTickCount() - start) > options.seconds * cv::getTickFrequency();
    };
    for (int i = 0; i < options.cases && !isLate(); ++i) {
        workloads::RandomCase c =
            workloads::randomCase(seeds[i], options.minValues, options.maxValues);
        if (options.skipStock)
            c.odd.stock = nullptr;
        std::cerr << '[' << i + 1 << '/' << options.cases << "] " << c.odd.name << ", "
                  << c.odd.description << '\n';
        const cv::Mat odd = c.odd.makeInput(), aligned = c.aligned.makeInput();
        for (size_t r = 0; r < runners.size(); ++r)
            if (!c.odd.needsDevice || runners[r].selector != "disabled")
                timings[r].push_back(timeCase(seeds[i], c, odd, aligned, runners[r]));
    }
    for (size_t r = 0; r < runners.size(); ++r) {
        compareWithRoofline(timings[r]);
        std::cout << (r ? "\n" : "") << "On " << runners[r].label
                  << ". Each case starts with its seed.\n";
        printRanking(timings[r], &Timing::overStock, "Time over stock OpenCV's", stockMark,
                     options.rows);
        printRanking(timings[r], &Timing::overAligned, "Time over the aligned neighbour's",
                     alignedMark, options.rows);
        printRanking(timings[r], &Timing::overRoofline, "Time over the roofline", rooflineMark,
                     options.rows);
        printWorstOfEachKind(timings[r]);
    }
    return 0;
}

}  // namespace cli
