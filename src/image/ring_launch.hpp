// The host's half of kernels/image/ring.cl.
#pragma once

#include "image/launch.hpp"
#include "image/ring.hpp"

namespace cv::cvx::image {

/// A Ring on a device that is a CPU.
class DeviceRing {
public:
    /// An element of `dst` has a summary of `summaryBytes`.
    DeviceRing(const Ring& ring, const UMat& dst, size_t summaryBytes,
               const runtime::DeviceTraits& device);

    /// `file` includes ring.cl, and `parameters` are its own.
    template <typename... Args>
    void run(const char* file, const runtime::Defines& defines, const Args&... parameters) const {
        const runtime::Scratch memory(bytesOfItem_ * tiles_.items);
        runtime::runInParts(runtime::builtinKernel(file, "slideRing", defines),
                            ocl::Grid::ofGroups({size_t(tiles_.items)}, {1}), operations_, device_,
                            parameters..., reads(code_), tiles_, memory.arg());
    }

private:
    const runtime::DeviceTraits& device_;
    UMat code_;
    double operations_;
    size_t bytesOfItem_;
    /// The twin of the struct in ring.cl.
    struct {
        int64 pitch;
        int slots, lines;
        Size tile;
        int64 items;
    } tiles_{};
};

}  // namespace cv::cvx::image
