#ifndef OPENCV_CVX_KERNEL_HPP
#define OPENCV_CVX_KERNEL_HPP

#include <opencv2/core.hpp>
#include <opencv2/core/ocl.hpp>

#include <array>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>

namespace cv {
namespace cvx {
namespace ocl {

//! @addtogroup cvx
//! @{

/** @brief The work items of a launch, in one to three dimensions. */
struct CV_EXPORTS Grid {
    /** @brief One work item for each pixel, in groups of the driver's choice. */
    Grid(Size items);
    /** @brief A count of work items in one dimension, in groups of the driver's choice. */
    Grid(size_t items);
    /** @brief `groups` work groups of `groupSize` items each. The two lists have one length. */
    static Grid ofGroups(std::initializer_list<size_t> groups,
                         std::initializer_list<size_t> groupSize);

    int dims = 1;                             //!< The number of dimensions.
    std::array<size_t, 3> global{{1, 1, 1}};  //!< Work items in each dimension.
    std::array<size_t, 3> local{{0, 0, 0}};   //!< The size of a group; zeros leave it open.
};

/** @brief An OpenCL kernel that is built once for each device and can be launched any number of
times, from any thread. Copies share the built programs. */
class CV_EXPORTS Kernel {
public:
    /** @brief Stores a kernel's source. It is built at the first launch on each device.
    @param source OpenCL C text.
    @param name The kernel function to launch.
    @param options Build options, such as "-D RADIUS=3".
    */
    Kernel(std::string source, std::string name, std::string options = {});

    /** @brief Enqueues the kernel on this thread's device, and returns without waiting.
    @param grid The work items.
    @param args Scalars and `cv::ocl::KernelArg`s, laid out as `cv::ocl::Kernel` does.
    */
    template <typename... Args>
    void run(const Grid& grid, const Args&... args) const {
        launch(grid, {argument(args)...});
    }

private:
    struct Impl;

    static const cv::ocl::KernelArg& argument(const cv::ocl::KernelArg& arg) { return arg; }
    template <typename T>
    static cv::ocl::KernelArg argument(const T& scalar) {
        static_assert(std::is_standard_layout_v<T> && std::is_trivially_destructible_v<T> &&
                          !std::is_pointer_v<T>,
                      "pass a scalar or a cv::ocl::KernelArg");
        return {cv::ocl::KernelArg::CONSTANT, nullptr, 1, 1, &scalar, sizeof scalar};
    }
    void launch(const Grid& grid, std::initializer_list<cv::ocl::KernelArg> args) const;

    std::shared_ptr<Impl> impl_;
};

//! @}

}  // namespace ocl
}  // namespace cvx
}  // namespace cv

#endif
