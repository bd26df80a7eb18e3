// The Python forms of what OpenCV's generator cannot wrap as it is: templates, callbacks and
// scopes. The generator reads this file, and pyopencv_cvx.hpp defines what needs the interpreter.
#ifndef OPENCV_CVX_PYTHON_CVX_HPP
#define OPENCV_CVX_PYTHON_CVX_HPP

#include <opencv2/cvx.hpp>

#include <mutex>

namespace cv {
namespace cvx {

/** @brief Stands for any Python object in the signatures of this module. */
struct CV_EXPORTS_W_SIMPLE Object {
    /// Borrowed in an argument. In a result it is owned, or null if a Python exception is pending.
    PyObject* pointer = nullptr;
};

/** @brief Makes a Convolver of a list of kernels, for applyBank(). */
CV_EXPORTS_W Ptr<Convolver> createConvolverBank(InputArrayOfArrays kernels,
                                                const ConvolveOptions& options = ConvolveOptions());

/** @brief Makes a TemplateMatcher of a list of templates, for applyBank(). */
CV_EXPORTS_W Ptr<TemplateMatcher> createTemplateMatcherBank(InputArrayOfArrays templates,
                                                            int method,
                                                            InputArrayOfArrays masks = noArray());

/** @brief Undoes a known blur by Richardson-Lucy iteration.
@param progress Called with the number of each finished iteration. Returning False ends the work.
@return The number of iterations that `dst` results from.
*/
CV_EXPORTS_AS(deconvolveRichardsonLucy)
Object deconvolveWithCallable(InputArray src, OutputArray dst, int ddepth, InputArray psf,
                              int iterations, int borderType = BORDER_REFLECT,
                              Object progress = Object());

namespace ocl {

/** @brief Finds and saves the fastest tile shapes and cross-over points for this thread's device.
@param progress Called with a knob's name and the share that is done. Returning False ends the work.
@return A dict with the speed-up of each knob that was finished.
*/
CV_EXPORTS_AS(tune)
Object tuneWithCallable(double seconds = 600, const std::string& knobs = "",
                        Object progress = Object());

/** @brief Selects a device for this thread inside a `with` block. Blocks nest. */
class CV_EXPORTS_AS(DeviceScope) PythonDeviceScope {
public:
    CV_WRAP explicit PythonDeviceScope(const std::string& selector);
    CV_WRAP_AS(__enter__) DeviceInfo enter() const;
    CV_WRAP_AS(__exit__) void leave(Object type, Object value, Object traceback) const;

private:
    std::string selector_;
};

/** @brief Counts what OpenCV and cvx do with UMats, until stop() or the end of a `with` block. */
class CV_EXPORTS_AS(Trace) PythonTrace {
public:
    CV_WRAP explicit PythonTrace(const std::string& timeline = "");
    CV_WRAP_AS(__enter__) Object enter() const;
    CV_WRAP_AS(__exit__) void leave(Object type, Object value, Object traceback) const;
    /** @brief Stops counting, and writes the timeline if one was named. */
    CV_WRAP void stop() const;
    /** @brief The totals of each function that the program called. */
    CV_WRAP std::vector<TracedFunction> functions() const;
    /** @brief The same as text. */
    CV_WRAP std::string table() const;

private:
    std::shared_ptr<Trace> trace_;
};

/** @brief The argument for a kernel's `local` pointer. */
struct CV_EXPORTS_W_SIMPLE LocalMemory {
    CV_WRAP explicit LocalMemory(size_t bytes = 0);
    size_t size;
};

/** @brief An OpenCL kernel that is built once for each device and set of image types. */
class CV_EXPORTS_AS(Kernel) PythonKernel {
public:
    CV_WRAP PythonKernel(const std::string& source, const std::string& name,
                         const std::string& options = "");

    /** @brief Enqueues the kernel on this thread's device.
    @param items The number of work items in each of one to three dimensions, x first.
    @param args A list with an entry for each parameter. With a NumPy array among them, the call
    waits for the kernel and copies back what it changed.
    @param groupSize The size of a work group, to which `items` is rounded up.
    */
    CV_WRAP void run(const std::vector<size_t>& items, Object args,
                     const std::vector<size_t>& groupSize = std::vector<size_t>()) const;

private:
    Kernel kernel_;
};

/** @brief One fused kernel that evaluates an expression for every element of some arrays. */
class CV_EXPORTS_AS(Elementwise) PythonElementwise {
public:
    CV_WRAP PythonElementwise(const std::string& parameters, const std::string& expression,
                              const std::string& helpers = "");

    /** @brief Evaluates the expression on this thread's device.
    @param args A list with an array, a number or a tuple of numbers for each parameter.
    @param dst A UMat for the result, or a list with one for each result.
    @param ddepth The result's depth, or a list of depths; -1 for the default.
    @param mask Nonzero at the pixels to work on.
    @return A UMat if `dst` or an argument is one, else a NumPy array. For several results, a tuple.
    */
    CV_WRAP Object run(Object args, Object dst = Object(), Object ddepth = Object(),
                       Object mask = Object()) const;

private:
    Elementwise elementwise_;
};

/** @brief Evaluates an expression for every element, and combines the values of each channel. */
class CV_EXPORTS_AS(Reduction) PythonReduction {
public:
    CV_WRAP PythonReduction(const std::string& parameters, const std::string& map,
                            const std::string& reduce = "a + b", const std::string& identity = "0",
                            const std::string& helpers = "");

    /** @brief Like Elementwise.run, for a result of one pixel, which is CV_64F by default. */
    CV_WRAP Object run(Object args, Object dst = Object(), Object ddepth = Object(),
                       Object mask = Object()) const;

    /** @brief For a maximum or minimum, a tuple of the result and of a row with the first place
    (x, y) of each channel's extreme. */
    CV_WRAP Object locate(Object args, int ddepth = -1, Object mask = Object()) const;

private:
    Reduction reduction_;
};

/** @brief A worker thread for each of several devices, on which jobs run with that device selected.

Its operations cut a host array of any size into chunks, and share them between the devices.
*/
class CV_EXPORTS_AS(DevicePool) PythonDevicePool {
public:
    /** @brief Opens every device that matches a selector, or any of a list of them. */
    CV_WRAP explicit PythonDevicePool(Object selectors);

    /** @brief The devices, one for each worker. */
    CV_WRAP std::vector<DeviceInfo> devices() const;
    /** @brief The number of workers. */
    CV_WRAP int size() const;

    /** @brief Runs `job(0)` to `job(count - 1)`, and waits for them and their devices.

    If a job raises an exception, no more are started, and that of the lowest index is raised here.
    */
    CV_WRAP Object forEach(int count, Object job) const;

    /** @brief Queues `job()`, and returns a `concurrent.futures.Future` of its result. */
    CV_WRAP Object submit(Object job) const;

    /** @brief Runs any neighbourhood function over an image, tile by tile.
    @param halo How far from a pixel `function` reads, across and down.
    @param function Takes a tile, which is a UMat if its worker has a device, and returns its
    result.
    @param dtype The type of its results; negative for that of `src`.
    @param memoryBudget The bytes that the call may use on each device; 0 for 512 MiB.
    @param reproducible Whether to use only devices that round alike.
    @param progress Called with the share that is done. Returning False cancels the rest.
    @return False if it was cancelled.
    */
    CV_WRAP Object filterInTiles(InputArray src, OutputArray dst, Size halo, Object function,
                                 int dtype = -1, int borderType = BORDER_TRANSPARENT,
                                 size_t memoryBudget = 0, bool reproducible = true,
                                 Object progress = Object()) const;

    /** @brief Adds samples to an accumulator. The last arguments are those of filterInTiles. */
    CV_WRAP Object accumulate(InputArray samples, const Ptr<CovarianceAccumulator>& accumulator,
                              InputArray mask = noArray(), InputArray weights = noArray(),
                              int layout = cvx::SAMPLES_IN_ROWS,
                              InputArray reliabilities = noArray(), size_t memoryBudget = 0,
                              bool reproducible = true, Object progress = Object()) const;

    /** @brief As cvx.covariance. The last arguments and `retval` are those of filterInTiles. */
    CV_WRAP Object covariance(InputArray samples, OutputArray covar, OutputArray mean = noArray(),
                              InputArray mask = noArray(), InputArray weights = noArray(),
                              int ddof = 1, int depth = CV_64F, int layout = cvx::SAMPLES_IN_ROWS,
                              InputArray reliabilities = noArray(), size_t memoryBudget = 0,
                              bool reproducible = true, Object progress = Object()) const;

    /** @brief As cvx.convolve. The last arguments and `retval` are those of filterInTiles. */
    CV_WRAP Object convolve(InputArray src, OutputArray dst, InputArray kernel,
                            const ConvolveOptions& options = ConvolveOptions(),
                            InputArray mask = noArray(), size_t memoryBudget = 0,
                            bool reproducible = true, Object progress = Object()) const;

private:
    std::shared_ptr<DevicePool> pool_;
};

/** @brief Runs a function on each frame of a stream, while later frames go up and earlier ones
down.

It stays on the device that was selected when it was made, and serves one thread at a time.
*/
class CV_EXPORTS_AS(FramePipeline) PythonFramePipeline {
public:
    /** @brief Starts the pipeline's thread.
    @param work Takes a frame as a UMat, and returns its result. It runs on that thread.
    @param capacity The most frames that it holds, from 1 to 1024. Three fill all stages.
    */
    CV_WRAP explicit PythonFramePipeline(Object work, int capacity = 4);

    /** @brief Uploads a frame, which may then be changed, and queues the work on it. */
    CV_WRAP void push(InputArray frame);
    /** @brief Waits for the result of the oldest frame, or raises what the work raised for it.
    @return A NumPy array. It may be pinned: copy results that you keep by the hundred.
    */
    CV_WRAP Object pop();
    /** @brief The number of frames that were pushed and not yet popped. */
    CV_WRAP int size() const;
    /** @brief Whether there is nothing to pop. */
    CV_WRAP bool empty() const;
    /** @brief Whether a pop must come before the next push. */
    CV_WRAP bool full() const;

    /// A list of all the Python objects that it holds: the work, and then the exceptions of the
    /// frames that are still to be popped.
    PyObject* kept() const { return kept_.get(); }

private:
    std::unique_lock<std::mutex> claim();

    std::mutex inUse_;
    std::shared_ptr<PyObject> kept_;
    std::shared_ptr<FramePipeline> pipeline_;
};

}  // namespace ocl
}  // namespace cvx
}  // namespace cv

#endif
