#ifndef OPENCV_CVX_TUNING_HPP
#define OPENCV_CVX_TUNING_HPP

#include "opencv2/cvx/devices.hpp"

#include <functional>
#include <string>
#include <vector>

namespace cv {
namespace cvx {
namespace ocl {

//! @addtogroup cvx
//! @{

/** @brief What came of trying one value of a knob. */
struct TunedCandidate {
    std::string name;     //!< The value, as a tuning file names it.
    double speedUp = 0;   //!< Over the default, in a short measurement; 0 if it was skipped.
    std::string skipped;  //!< Why it was not timed; otherwise empty.
    bool failed = false;  //!< Whether that is because it did not build, run or meet the bound.
};

/** @brief The search for one tile shape or cross-over point. */
struct TunedKnob {
    std::string name;                        //!< Such as "convolution/fft-group".
    std::vector<TunedCandidate> candidates;  //!< Those that have been tried so far.
    std::string failure;                     //!< Why it could not be searched; otherwise empty.
    bool finished = false;                   //!< Whether its outcome is saved.
    std::string choice;                      //!< The winner; empty if the default stays.
    double speedUp = 1;                      //!< The winner's, over the default, measured anew.
};

/** @brief Told of each candidate and each finished knob, and of the share of the work that is done.
Returning false ends the search there. */
using TuningCallback = std::function<bool(const TunedKnob& knob, double done)>;

/** @brief Finds the fastest tile shapes and cross-over points for this thread's device.

A candidate wins only if its results meet the operation's error bound, and it beats the default by
more than noise. Each knob's outcome is saved in the device's tuning file as soon as it is known,
and serves all threads of this process and all later processes. The device should be otherwise idle.
@param seconds No candidate starts after this long. Knobs that are left keep their saved values.
@param knobs Only knobs whose names contain this are tuned, such as "convolution".
@param progress Optional.
@return An entry for each knob that was to be tuned.
@throws cv::Exception if no device is selected, no knob matches, or the file cannot be written.
*/
CV_EXPORTS std::vector<TunedKnob> tune(double seconds = 600, const std::string& knobs = "",
                                       const TuningCallback& progress = TuningCallback());

/** @brief Deletes the tuning file of this thread's device, so that it runs with the defaults.
@throws cv::Exception if no device is selected, or the file cannot be deleted.
*/
CV_EXPORTS_W void resetTuning();

/** @brief The state of a device's tuning file. */
struct CV_EXPORTS TuningStatus {
    std::string file;   //!< Where it is or would be; empty if tuning is switched off.
    bool used = false;  //!< Whether it exists and is used.
    int choices = 0;    //!< How many defaults it replaces.
    std::string cause;  //!< Why the file, or a part of it, is not used; otherwise empty.
    std::string cure;   //!< What to do about that.
};

/** @brief Reads a device's tuning file for the present portable mode. It opens no device.
@param device As listDevices() or diagnose() gives it.
*/
CV_EXPORTS_W TuningStatus tuningStatus(const DeviceInfo& device);

//! @}

}  // namespace ocl
}  // namespace cvx
}  // namespace cv

#endif
