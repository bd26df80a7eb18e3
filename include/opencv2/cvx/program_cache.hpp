#ifndef OPENCV_CVX_PROGRAM_CACHE_HPP
#define OPENCV_CVX_PROGRAM_CACHE_HPP

#include <opencv2/core.hpp>

#include <string>

namespace cv {
namespace cvx {
namespace ocl {

//! @addtogroup cvx
//! @{

/** @brief Where built programs are kept between runs. */
struct CV_EXPORTS ProgramCache {
    /** The binaries go in its subfolder `programs`. Empty switches the cache off. The default is
    `CVX_CACHE_DIR` ("disabled" for none), else `cvx` in the user's cache folder. */
    std::string folder;
    size_t maxBytes = size_t(256) << 20;  //!< Beyond this, the least recently used are deleted.
};

/** @brief The disk cache of this process. */
CV_EXPORTS_W ProgramCache programCache();

/** @brief Moves, resizes or switches off the disk cache, on every thread.
@param cache The new settings. A folder that cannot be used only costs time.
*/
CV_EXPORTS_W void setProgramCache(const ProgramCache& cache);

/** @brief How this process got its programs so far, built-in and custom. */
struct CV_EXPORTS BuildCounts {
    size_t compiled = 0;  //!< From source.
    size_t loaded = 0;    //!< From the disk cache.
};

/** @brief Counts builds, to show that a loop compiles nothing. */
CV_EXPORTS_W BuildCounts buildCounts();

//! @}

}  // namespace ocl
}  // namespace cvx
}  // namespace cv

#endif
