#ifndef OPENCV_CVX_PROFILING_HPP
#define OPENCV_CVX_PROFILING_HPP

#include <opencv2/core.hpp>

#include <iosfwd>
#include <string>
#include <vector>

namespace cv {
namespace cvx {
namespace ocl {

//! @addtogroup cvx
//! @{

/** @brief The time that one build of a kernel spent on one device, by that device's clock. */
struct CV_EXPORTS KernelTiming {
    std::string name;         //!< The kernel function.
    std::string variant;      //!< Its build options and image types.
    std::string device;       //!< The device's selector.
    size_t launches = 0;      //!< How often it ran.
    double totalSeconds = 0;  //!< The sum over all launches.
    double minSeconds = 0;    //!< The fastest launch.
    double maxSeconds = 0;    //!< The slowest launch.
};

/** @brief Times every cvx kernel, built-in or custom, on every thread.

While this is on, each launch waits for its kernel, so wall-clock times grow. The environment
variable `CVX_PROFILE=1` switches it on from the start, and prints the timings at exit.
@param on Whether to time kernels.
*/
CV_EXPORTS_W void setProfiling(bool on);

/** @brief Whether kernels are being timed. @see setProfiling */
CV_EXPORTS_W bool profiling();

/** @brief The timings since the last call, in order of first launch. Beyond 1024 different kernels,
the rest are summed under the name "(others)". */
CV_EXPORTS_W std::vector<KernelTiming> takeKernelTimings();

/** @brief Prints a timing as one line, without a line end. */
CV_EXPORTS std::ostream& operator<<(std::ostream& stream, const KernelTiming& timing);

//! @}

}  // namespace ocl
}  // namespace cvx
}  // namespace cv

#endif
