#ifndef OPENCV_CVX_DIAGNOSIS_HPP
#define OPENCV_CVX_DIAGNOSIS_HPP

#include "opencv2/cvx/devices.hpp"

#include <string>
#include <vector>

namespace cv {
namespace cvx {
namespace ocl {

//! @addtogroup cvx
//! @{

/** @brief One thing that hides, breaks or limits a device. */
struct Finding {
    std::string code;   //!< A stable name for the kind, such as "missing-dependency".
    std::string cause;  //!< What was found, with the names of the files or variables.
    std::string cure;   //!< What to do about it.
};

/** @brief An OpenCL driver that is registered, or installed without being registered. */
struct DriverReport {
    std::string library;                 //!< The library, as it is named.
    std::string registration;            //!< The .icd file or variable that names it, if any.
    std::vector<std::string> platforms;  //!< The platforms that it offers when it is asked alone.
    std::vector<std::string> files;      //!< The library, then all that it links or loads.
};

/** @brief A device that OpenCV sees, and what came of running a tiny kernel on it. */
struct DeviceReport {
    DeviceInfo device;    //!< As listDevices() gives it.
    bool works = false;   //!< Whether the kernel gave the right result.
    std::string failure;  //!< If not, what happened.
};

/** @brief The state of OpenCL on this machine. */
struct Diagnosis {
    bool ok = false;                    //!< Whether at least one device works.
    std::string loader;                 //!< The OpenCL library that OpenCV opens; empty if none.
    std::vector<DriverReport> drivers;  //!< In the order of their registration.
    std::vector<DeviceReport> devices;  //!< In the order of listDevices().
    std::vector<Finding> findings;      //!< Empty if there is nothing to cure.
};

/** @brief Tests each device, and explains why devices are missing.

Drivers are loaded only in child processes, which run the `cvx-probe` program that is installed with
the library, so one that crashes or hangs is a finding like any other. Neither the machine nor this
process's selection is changed.
@param timeoutSeconds How long a driver may take to answer before it counts as hung.
@throws cv::Exception if `timeoutSeconds` is not above 0 and at most 3600.
*/
CV_EXPORTS_W Diagnosis diagnose(double timeoutSeconds = 30);

//! @}

}  // namespace ocl
}  // namespace cvx
}  // namespace cv

#endif
