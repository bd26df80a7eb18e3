#ifndef OPENCV_CVX_OPERATION_HPP
#define OPENCV_CVX_OPERATION_HPP

#include <opencv2/core.hpp>

#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace cv {
namespace cvx {

//! @addtogroup cvx
//! @{

/** @brief Leaves an Operation's device function for its CPU function.
@param reason What lastExecution() will say.
*/
[[noreturn]] CV_EXPORTS void decline(const std::string& reason);

//! @cond IGNORED
namespace detail {

/// One argument of an Operation; both are null unless it is an array.
struct Operand {
    const _InputArray* input = nullptr;
    const _OutputArray* output = nullptr;
};

/// Calls one of the functions with an array for each operand.
CV_EXPORTS void runOperation(const std::string& name, const std::vector<Operand>& operands,
                             const std::function<void(UMat*)>& onDevice,
                             const std::function<void(Mat*)>& onCpu);

template <typename Parameter, typename Array>
using Seen = std::conditional_t<
    std::is_same_v<Parameter, InputArray>, const Array&,
    std::conditional_t<std::is_same_v<Parameter, OutputArray>, Array&, const Parameter&>>;

}  // namespace detail
//! @endcond

/** @brief A custom operation with a device function and a CPU function, dispatched as the built-in
operations are, with their fallback, strict mode and lastExecution().

If the first `InputArray` is a UMat and the thread has a device, the device function runs. If not,
or if it calls decline(), or a kernel does not build or fit on the device, the CPU function runs.

@snippet samples/video_loop.cpp operation

@tparam Parameters The parameter types. An `InputArray` reaches the two functions as `const UMat&`
and `const Mat&`, and an `OutputArray` as `UMat&` and `Mat&`, for them to create and fill. An output
never shares memory with an input.
*/
template <typename... Parameters>
class Operation {
    static_assert((std::is_same_v<Parameters, InputArray> || ...), "it needs an InputArray");
    static_assert(!(std::is_same_v<Parameters, InputOutputArray> || ...),
                  "declare an InputArray and an OutputArray, and pass the same array to both");

public:
    /** @brief The function for arrays of type `Array`, which is UMat or Mat. */
    template <typename Array>
    using Function = std::function<void(detail::Seen<Parameters, Array>...)>;

    /** @brief Registers the two functions.
    @param name The algorithm that lastExecution() reports.
    @param onDevice Launches kernels, or calls OpenCV, on UMats.
    @param onCpu Does the same work on Mats.
    */
    Operation(std::string name, Function<UMat> onDevice, Function<Mat> onCpu)
        : name_(std::move(name)), onDevice_(std::move(onDevice)), onCpu_(std::move(onCpu)) {
        if (!onDevice_ || !onCpu_)
            CV_Error(Error::StsNullPtr, "operation " + name_ + " needs both onDevice and onCpu");
    }

    /** @brief Runs the operation. Any array may be a Mat or a UMat. */
    void operator()(const Parameters&... args) const {
        const auto places = std::index_sequence_for<Parameters...>();
        detail::runOperation(
            name_, {operand<Parameters>(args)...},
            [&](UMat* arrays) { call(onDevice_, arrays, places, args...); },
            [&](Mat* arrays) { call(onCpu_, arrays, places, args...); });
    }

private:
    template <typename Parameter>
    static detail::Operand operand([[maybe_unused]] const Parameter& arg) {
        if constexpr (std::is_same_v<Parameter, InputArray>)
            return {&arg, nullptr};
        else if constexpr (std::is_same_v<Parameter, OutputArray>)
            return {nullptr, &arg};
        else
            return {};
    }

    template <typename Parameter, typename Array>
    static detail::Seen<Parameter, Array> seen([[maybe_unused]] Array& array,
                                               [[maybe_unused]] const Parameter& arg) {
        if constexpr (std::is_same_v<Parameter, InputArray> ||
                      std::is_same_v<Parameter, OutputArray>)
            return array;
        else
            return arg;
    }

    template <typename Array, size_t... Places>
    static void call(const Function<Array>& function, Array* arrays, std::index_sequence<Places...>,
                     const Parameters&... args) {
        function(seen<Parameters>(arrays[Places], args)...);
    }

    std::string name_;
    Function<UMat> onDevice_;
    Function<Mat> onCpu_;
};

//! @}

}  // namespace cvx
}  // namespace cv

#endif
