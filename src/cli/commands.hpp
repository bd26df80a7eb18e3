// The subcommands of the cvx program. Each returns the exit status.
#pragma once

#include <string>
#include <vector>

namespace cli {

int devices(bool json);

int doctor(bool json, double timeoutSeconds);

struct BenchOptions {
    std::vector<std::string> patterns;   ///< Workloads to run; none means the quick ones.
    std::vector<std::string> selectors;  ///< Devices to run on; none means all.
    bool json = false;
    bool list = false;
    bool portable = false;
    bool skipCpu = false;
    bool skipStock = false;
    bool stockUMat = false;
    double seconds = 0.2;  ///< How long to repeat each call.
};

int bench(const BenchOptions& options);

}  // namespace cli
