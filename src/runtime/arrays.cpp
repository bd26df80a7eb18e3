#include "runtime/arrays.hpp"

#include "runtime/dispatch.hpp"

namespace cv::cvx::runtime {
namespace {

/// OpenCV silently puts a UMat on the host when OpenCL is off or the device refuses it. One with a
/// live Mat view cannot be given to a kernel either.
bool isOnDevice(const UMat& array) {
    return array.u && array.u->handle && array.u->refcount == 0;
}

UMat allocateOnDevice(Size size, int type) {
    UMat array(size, type);
    if (!isOnDevice(array))
        decline(format("the device cannot allocate %zu bytes", array.total() * array.elemSize()));
    return array;
}

}  // namespace

UMat deviceInput(InputArray array, bool withParent) {
    if (array.empty())
        return {};
    if (array.isUMat() && isOnDevice(array.getUMat()))
        return array.getUMat();
    Mat host = array.getMat();
    Rect roi({}, host.size());
    if (withParent) {
        Size whole;
        Point origin;
        host.locateROI(whole, origin);
        roi += origin;
        host.adjustROI(roi.y, whole.height - roi.br().y, roi.x, whole.width - roi.br().x);
    }
    UMat copy = allocateOnDevice(host.size(), host.type());
    host.copyTo(copy);
    return copy(roi);
}

DeviceOutput::DeviceOutput(OutputArray output, Size size, int type,
                           std::initializer_list<UMat> inputs)
    : output_(output) {
    if (output.isUMat()) {
        const UMat& own = output.getUMatRef();
        const auto isShared = [&](const UMat& input) { return input.u && input.u == own.u; };
        if (std::none_of(inputs.begin(), inputs.end(), isShared)) {
            output.create(size, type);
            isTemporary_ = !isOnDevice(own);
        }
    }
    array_ = isTemporary_ ? allocateOnDevice(size, type) : output.getUMatRef();
}

void DeviceOutput::commit() const {
    if (isTemporary_ && output_.needed())
        array_.copyTo(output_);
}

}  // namespace cv::cvx::runtime
