// Enqueueing a grid, and explaining one that the device cannot run.
#pragma once

#include "runtime/program.hpp"

namespace cv::cvx::runtime {

struct Launch {
    const Device& device;
    const Function& function;  ///< With its arguments set.
    ocl::Grid grid;
    size_t dynamicLocalMemory;
    /// Whether the kernel cannot tell if its grid is launched in parts.
    bool divisible;

    /// Adds the event of each command to `events`, unless that is null.
    void enqueue(cl_command_queue queue, std::vector<cl_event>* events) const;
};

/// Whether a kernel of `source` knows of its grid only by get_global_id.
bool isDivisible(const Source& source);

}  // namespace cv::cvx::runtime
