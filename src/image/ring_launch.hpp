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
        const runtime::Scratch memory(bytesOfItem_ * items_);
        runtime::builtinKernel(file, "slideRing", defines)
            .run(items_, parameters..., reads(code_), tiles_, memory.arg());
    }

private:
    struct {
        int64 pitch;
        int slots, lines;
        Size tile;
    } tiles_{};
    size_t items_, bytesOfItem_;
    UMat code_;
};

}  // namespace cv::cvx::image
