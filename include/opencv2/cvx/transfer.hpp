#ifndef OPENCV_CVX_TRANSFER_HPP
#define OPENCV_CVX_TRANSFER_HPP

#include <opencv2/core.hpp>

#include <functional>
#include <memory>

namespace cv {
namespace cvx {
namespace ocl {

//! @addtogroup cvx
//! @{

/** @brief The allocator of Mats that this thread's device reads and writes at full speed.

Set it as a Mat's `allocator` before the Mat is created or filled. Such a Mat works wherever a Mat
does, on any thread. It gets ordinary memory if there is no device or the driver refuses. Pinned
memory cannot be swapped out, so use it for buffers, not for all that a program keeps.
*/
CV_EXPORTS MatAllocator* pinnedAllocator();

/** @brief Makes an uninitialised Mat with pinnedAllocator(), which it keeps if it is made anew.
@param size,type As for cv::Mat.
*/
CV_EXPORTS Mat pinnedMat(Size size, int type);

/** @brief Whether a Mat is pinned for this thread's device.
@param array Any Mat or ROI.
*/
CV_EXPORTS bool isPinned(const Mat& array);

/** @brief Does what `src.copyTo(dst)` does, at the speed of the bus.

An ordinary Mat goes through pinned buffers, on OpenCV's threads.
@param src Any Mat. It may be changed as soon as the call returns.
@param dst A UMat, which is reused if it has the right size and type. It may be a ROI.
*/
CV_EXPORTS void upload(const Mat& src, UMat& dst);

/** @brief Does what `src.copyTo(dst)` does, at the speed of the bus.
@param src Any UMat. The call waits for the work that computes it.
@param dst A Mat, which is reused if it has the right size and type. It may be a ROI.
*/
CV_EXPORTS void download(const UMat& src, Mat& dst);

/** @brief Turns a Mat into a UMat, without a copy where that cannot be noticed.

On a device that shares memory with the host, `upload(std::move(mat))` hands the memory itself over,
if `mat` is continuous, has two dimensions, and is its only owner.
@param src Any Mat.
@return A UMat that shares its contents with no Mat.
*/
[[nodiscard]] CV_EXPORTS UMat upload(Mat src);

/** @brief Turns a UMat into a Mat, without a copy where that cannot be noticed.

On a device that shares memory with the host, `download(std::move(umat))` hands the memory itself
over, if `umat` is its only owner and no ROI.
@param src Any UMat.
@return A Mat that shares its contents with no UMat.
*/
[[nodiscard]] CV_EXPORTS Mat download(UMat src);

/** @brief Runs a function on each frame of a stream, while later frames go up and earlier ones
down.

@code
cvx::ocl::FramePipeline pipeline([](const cv::UMat& frame, cv::UMat& result) { ... });
while (camera.read(frame)) {
    if (pipeline.full())
        show(pipeline.pop());
    pipeline.push(frame);
}
while (!pipeline.empty())
    show(pipeline.pop());
@endcode
A pipeline stays on the device that was selected when it was made, and serves one thread at a time.
*/
class CV_EXPORTS FramePipeline {
public:
    /** @brief Computes `result` from `frame`. It may keep either, and state of its own.
    Like a reused output, `result` may arrive holding an earlier result: write all of it, or release
    it. */
    using Work = std::function<void(const UMat& frame, UMat& result)>;

    /** @brief Starts the pipeline's thread.
    @param work Called on that thread for one frame at a time, in order.
    @param capacity The most frames that it holds, from 1 to 1024. Three fill all stages.
    */
    explicit FramePipeline(Work work, int capacity = 4);
    /** @brief Waits for the frames that it holds, and drops their results. */
    ~FramePipeline();

    FramePipeline(const FramePipeline&) = delete;
    FramePipeline& operator=(const FramePipeline&) = delete;

    /** @brief Uploads a frame, as upload() does, and queues the work on it.
    @param frame Of any size and type. It may be changed as soon as the call returns.
    @throws cv::Exception if the pipeline is full or the frame is empty.
    */
    void push(Mat frame);

    /** @brief Waits for the result of the oldest frame, and removes it.
    @return The caller's own Mat. It may be pinned: clone results that you keep by the hundred.
    @throws cv::Exception if the pipeline is empty; or what the work threw for this frame, in which
    case later frames are unharmed.
    */
    Mat pop();

    /** @brief The number of frames that were pushed and not yet popped. */
    int size() const;
    /** @brief Whether there is nothing to pop. */
    bool empty() const;
    /** @brief Whether a pop must come before the next push. */
    bool full() const;

private:
    struct Impl;
    std::unique_ptr<Impl> impl_;
};

//! @}

}  // namespace ocl
}  // namespace cvx
}  // namespace cv

#endif
