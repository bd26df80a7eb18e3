#pragma once

#include "support/support.hpp"

#include <future>
#include <map>

namespace harness {

/// The two devices of the Switching tests, as the selectors that listDevices() gives them.
std::string from();
std::string to();

using Environment = std::map<std::string, std::string>;

/// The variable that makes a folder of the build's .icd files the machine's drivers.
Environment::value_type machine(const std::string& name);

struct Outcome {
    int status = 0;  ///< 0 for a clean exit with success.
    std::string output;
};

/// Runs a command with none of the variables that affect OpenCL, apart from `environment`.
Outcome run(const Environment& environment, const std::vector<std::string>& command);

/// Runs the current test again in a new process, in which alone this returns true.
bool inFreshProcess(const Environment& environment);

template <typename Function>
auto onNewThread(Function function) {
    return std::async(std::launch::async, function).get();
}

/// Seeded, and different for each seed.
cv::Mat randomImage(int type, int seed, cv::Size size = {32, 24});

struct Operation {
    std::string name;
    std::function<void(cv::InputArray, cv::OutputArray)> call;
};

/// A member of each family of cvx's operations, for a CV_32FC1 input of 16 columns.
std::vector<Operation> cvxOperations();

}  // namespace harness
