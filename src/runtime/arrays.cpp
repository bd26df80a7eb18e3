#include "runtime/arrays.hpp"

#include "runtime/dispatch.hpp"
#include "runtime/residency.hpp"
#include "runtime/selection.hpp"
#include "runtime/transfers.hpp"

namespace cv::cvx::runtime {
namespace {

/// Two views from Mat::getUMat have a buffer each, which a device may keep in the Mat's own memory.
bool shareMemory(const UMatData* a, const UMatData* b) {
    const std::less<> before;
    return a && b &&
           (a == b || (a->origdata && b->origdata && before(a->origdata, b->origdata + b->size) &&
                       before(b->origdata, a->origdata + a->size)));
}

UMat requireOnDevice(UMat array) {
    if (!array.u || !array.u->handle)
        decline(format("the device cannot allocate %zu bytes", array.total() * array.elemSize()));
    return array;
}

}  // namespace

bool isOnDevice(const UMat& array) {
    return array.u && array.u->handle && array.u->refcount == 0 &&
           (!residencyIsActive() || contextOf(array) == requireDevice().context());
}

UMat deviceInput(InputArray array, bool withParent) {
    if (array.empty())
        return {};
    if (!array.isUMat())
        return requireOnDevice(copyHere(array.getMat(), withParent));
    UMat own = array.getUMat();
    if (isOnDevice(own))
        return own;
    if (own.u->handle && own.u->refcount == 0)
        return requireOnDevice(copyHere(own, withParent));
    UMat copy = requireOnDevice(copyHere(array.getMat(), withParent));
    recordTransfer(nullptr, contextOf(copy), copy.u->size);
    return copy;
}

void copyOut(InputArray result, OutputArray output) {
    if (!output.needed())
        return;
    if (result.isUMat() && !output.isUMat() && !output.isMat()) {
        Mat host;
        result.copyTo(host);
        host.copyTo(output);
    } else {
        result.copyTo(output);
    }
}

DeviceOutput::DeviceOutput(OutputArray output, Size size, int type,
                           std::initializer_list<UMat> inputs)
    : output_(output) {
    if (output.isUMat()) {
        const UMat& own = output.getUMatRef();
        const auto isShared = [&](const UMat& input) { return shareMemory(input.u, own.u); };
        if (std::none_of(inputs.begin(), inputs.end(), isShared)) {
            output.create(size, type);
            isTemporary_ = !isOnDevice(own);
        }
    }
    array_ = isTemporary_ ? requireOnDevice(UMat(size, type)) : output.getUMatRef();
}

void DeviceOutput::commit() const {
    if (isTemporary_)
        copyOut(array_, output_);
}

}  // namespace cv::cvx::runtime
