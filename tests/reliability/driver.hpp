// Stands between the program and the OpenCL driver, to make calls fail and to count objects.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace reliability {

/// While it lives, each call, on any thread, for whose name `fails` returns true reports a lack of
/// memory, and never reaches the driver. Calls that only retain or release always reach it.
class Faults {
public:
    explicit Faults(std::function<bool(std::string_view call)> fails);
    ~Faults();
    Faults(const Faults&) = delete;
    Faults& operator=(const Faults&) = delete;

private:
    std::function<bool(std::string_view)> fails_;
};

/// What the process has created and not yet released.
struct Objects {
    size_t buffers, bytes, programs, kernels;
};

Objects liveObjects();

/// The bytes of all the buffers that the process has created, released or not.
size_t bytesEverAllocated();

}  // namespace reliability
