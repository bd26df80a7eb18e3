#ifndef OPENCV_CVX_DEVICES_HPP
#define OPENCV_CVX_DEVICES_HPP

#include <opencv2/core.hpp>
#include <opencv2/core/ocl.hpp>

#include <string>
#include <vector>

namespace cv {
namespace cvx {
namespace ocl {

//! @addtogroup cvx
//! @{

/** @brief What cvx knows of one OpenCL device. */
struct CV_EXPORTS DeviceInfo {
    std::string selector = "disabled";  //!< Selects this very device; "disabled" if there is none.
    std::string name;                   //!< The device's name, as its driver gives it.
    std::string platform;               //!< The name of the device's OpenCL platform.
    std::string type;                   //!< "GPU", "CPU", "ACCELERATOR" or "CUSTOM".
    std::string version;                //!< The OpenCL version string of the device.
    std::string driverVersion;          //!< The version of the driver.
    size_t memory = 0;                  //!< Global memory, in bytes.
    size_t maxAllocation = 0;           //!< The largest single UMat, in bytes.
    int computeUnits = 0;               //!< Not comparable between vendors.
    bool fp64 = false;                  //!< Whether kernels can use `double`.
    bool sharesHostMemory = false;      //!< True for CPUs and integrated GPUs.
};

/** @brief Lists the devices of every type on every platform. Empty when OpenCL is absent or off. */
CV_EXPORTS std::vector<DeviceInfo> listDevices();

/** @brief Makes a device the one that this thread's cvx and stock OpenCV calls run on.

@param selector `<platform>:<types>:<name or index>`, such as ":GPU:1" or "AMD::Tahiti", or
"disabled" to switch OpenCL off. Platform and name are substrings. Types are `GPU`, `DGPU`, `IGPU`,
`CPU`, `ACCELERATOR` or `ALL`, joined by `|` in order of preference; none means `GPU|CPU`. An index
counts the devices that match platform and types. Letter case and spaces around a part are ignored.
@return The selected device.
@throws cv::Exception if nothing matches. The message lists the devices; the selection is unchanged.
*/
CV_EXPORTS DeviceInfo selectDevice(const std::string& selector);

/** @brief This thread's device. Its selector is "disabled" when OpenCL is off.

A thread that never selected starts on the device named by `OPENCV_OPENCL_DEVICE`, else on the first
device that the process used, else on OpenCV's default, which is the first GPU.
*/
CV_EXPORTS DeviceInfo currentDevice();

/** @brief Selects a device for this thread until the end of a scope. Scopes nest. */
class CV_EXPORTS DeviceScope {
public:
    /** @brief Selects a device. @param selector As for selectDevice(). */
    explicit DeviceScope(const std::string& selector);
    /** @brief Restores what was there, be it a context bound by hand or no device at all. */
    ~DeviceScope();

    DeviceScope(const DeviceScope&) = delete;
    DeviceScope& operator=(const DeviceScope&) = delete;

private:
    cv::ocl::OpenCLExecutionContext previous_;
    bool wasOn_;
};

//! @}

}  // namespace ocl
}  // namespace cvx
}  // namespace cv

#endif
