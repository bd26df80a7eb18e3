#ifndef OPENCV_CVX_ACCUMULATOR_HPP
#define OPENCV_CVX_ACCUMULATOR_HPP

#include <opencv2/cvx/covariance.hpp>

#include <memory>

namespace cv {
namespace cvx {

//! @addtogroup cvx
//! @{

/** @brief The covariance of samples that come in chunks, from any number of devices or processes.

Its memory depends only on the number of variables, and any chunking meets the error bound of
covariance(). The sums stay on the device while chunks are UMats. A call that throws changes
nothing. One accumulator serves one thread at a time; give each thread its own, and merge them.
*/
class CV_EXPORTS_W CovarianceAccumulator {
public:
    /** @brief Starts with no samples. The first chunk fixes the number of variables. */
    CV_WRAP CovarianceAccumulator();
    ~CovarianceAccumulator();
    /** @brief Makes an independent copy. */
    CovarianceAccumulator(const CovarianceAccumulator& other);
    /** @brief Becomes an independent copy. */
    CovarianceAccumulator& operator=(const CovarianceAccumulator& other);

    /** @brief Adds a chunk. Its depth and layout may differ from those of earlier chunks.
    @param samples,mask,weights,layout,reliabilities As for covariance(). The mask may leave
    nothing.
    */
    CV_WRAP void add(InputArray samples, InputArray mask = noArray(),
                     InputArray weights = noArray(), int layout = SAMPLES_IN_ROWS,
                     InputArray reliabilities = noArray());

    /** @brief Adds all the samples that another accumulator has seen.
    @param other An accumulator that is empty or has the same number of variables, on any device.
    */
    CV_WRAP void merge(const CovarianceAccumulator& other);

    /** @brief Gives the statistics so far. More samples can be added afterwards.
    @param covar The d x d covariance matrix.
    @param mean The 1 x d mean.
    @param ddof,depth As for covariance().
    */
    CV_WRAP void result(OutputArray covar, OutputArray mean = noArray(), int ddof = 1,
                        int depth = CV_64F) const;

    /** @brief The number of samples so far, without those of weight 0. */
    CV_WRAP int64 count() const;
    /** @brief The number of variables, or 0 while there are no samples. */
    CV_WRAP int variables() const;
    /** @brief Forgets all samples. */
    CV_WRAP void clear();

    /** @brief Writes the whole state into the current map of a storage, with a format version.
    @param storage An open storage. `storage << "name" << accumulator` works too.
    */
    CV_WRAP void write(FileStorage& storage) const;

    /** @brief Replaces the state with a written one.
    @param node The map that write() filled. `storage["name"] >> accumulator` works too.
    @throws cv::Exception if the data is damaged, is not an accumulator's, comes from a later
    release, or has a number of variables other than that of the samples already here.
    */
    CV_WRAP void read(const FileNode& node);

private:
    struct Impl;
    std::unique_ptr<Impl> impl_;
};

/** @brief Serves `storage << "name" << accumulator`. */
CV_EXPORTS void write(FileStorage& storage, const String& name,
                      const CovarianceAccumulator& accumulator);

/** @brief Serves `node >> accumulator`. A missing node is an error, so the default is never used.
 */
CV_EXPORTS void read(const FileNode& node, CovarianceAccumulator& accumulator,
                     const CovarianceAccumulator& defaultValue = CovarianceAccumulator());

//! @}

}  // namespace cvx
}  // namespace cv

#endif
