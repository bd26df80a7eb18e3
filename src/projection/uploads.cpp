#include "projection/uploads.hpp"

#include "runtime/arrays.hpp"
#include "runtime/selection.hpp"

#include <cstring>
#include <list>
#include <shared_mutex>

namespace cv::cvx::projection {
namespace {

constexpr size_t maxRecentMaps = 16, maxRecentBytes = size_t(512) << 20;

template <typename Lane>
Mat pack(const Map& map, const Packing& packing) {
    const size_t variables = map.variables(), outputs = map.outputs(), step = packing.step;
    const int unit = std::max(packing.chunk, packing.step);
    const size_t paddedVariables = alignSize(variables, packing.step);
    const size_t centreLength = step > 1 ? paddedVariables : alignSize(variables, unit);
    const size_t paddedOutputs = alignSize(outputs, unit);
    const size_t block = step > 1 ? paddedOutputs : packing.chunk;
    constexpr int rowLength = 64;
    const size_t length = centreLength + paddedOutputs * (1 + paddedVariables);
    Mat_<Lane> packed(int(divUp(length, rowLength)), rowLength, Lane(0));
    Lane *centre = packed[0], *bias = centre + centreLength, *matrix = bias + paddedOutputs;

    for (size_t v = 0; map.centre.data && v < variables; ++v)
        centre[v] = Lane(map.centre[v]);
    const bool roundsCentre = map.centre.data && map.centre.isDouble && sizeof(Lane) == 4;
    for (size_t o = 0; o < outputs; ++o) {
        const Reals row = map.isTransposed ? map.row(0) + o : map.row(int(o));
        const size_t stride = map.isTransposed ? map.matrix.step1() : 1;
        const double scale = map.scales.data ? map.scales[o] : 1;
        Lane* target = matrix + o / block * block * paddedVariables + o % block * step;
        for (size_t first = 0; first < variables; first += step, target += block * step)
            for (size_t v = first; v < std::min(first + step, variables); ++v)
                target[v - first] = Lane(scale * row[v * stride]);
        // The bias makes up for the rounding of the centre.
        double sum = map.bias.data ? map.bias[o] : 0;
        for (size_t v = 0; roundsCentre && v < variables; ++v)
            sum += scale * row[v * stride] * (centre[v] - map.centre[v]);
        bias[o] = Lane(sum);
    }
    return std::move(packed);
}

UMat upload(const Map& map, const Packing& packing) {
    return runtime::deviceInput(
        (packing.laneDepth == CV_64F ? pack<double> : pack<float>)(map, packing));
}

/// Calls `use(start, bytes)` for everything that an upload depends on, while it returns true. The
/// first part fixes the sizes of the rest.
template <typename Use>
bool allParts(const Map& map, const Packing& packing, const Use& use) {
    const auto bytesOf = [](Reals vector, int length) {
        return vector.data ? size_t(length) * (vector.isDouble ? 8 : 4) : 0;
    };
    const void* vectors[] = {map.centre.data, map.bias.data, map.scales.data};
    const size_t vectorBytes[] = {bytesOf(map.centre, map.variables()),
                                  bytesOf(map.bias, map.outputs()),
                                  bytesOf(map.scales, map.outputs())};
    const Mat& matrix = map.matrix;
    const int form[] = {packing.laneDepth, packing.chunk, packing.step,    matrix.rows,
                        matrix.cols,       matrix.type(), map.isTransposed};
    const void* device = &runtime::requireDevice();
    bool goesOn = use(&device, sizeof device) && use(form, sizeof form) &&
                  use(vectorBytes, sizeof vectorBytes);
    for (int i = 0; goesOn && i < 3; ++i)
        goesOn = !vectors[i] || use(vectors[i], vectorBytes[i]);
    for (int row = 0; goesOn && row < matrix.rows; ++row)
        goesOn = use(matrix.ptr(row), matrix.cols * matrix.elemSize());
    return goesOn;
}

class RecentUploads {
public:
    static RecentUploads& instance() {
        // Never destroyed: drivers may be unloaded before static destructors run.
        static auto& recent = *new RecentUploads;
        return recent;
    }

    UMat find(const Map& map, const Packing& packing) {
        const std::shared_lock lock(mutex_);
        for (const Entry& entry : entries_) {
            const char* next = entry.source.data();
            if (allParts(map, packing, [&](const void* start, size_t bytes) {
                    return std::memcmp(std::exchange(next, next + bytes), start, bytes) == 0;
                }))
                return entry.array;
        }
        return {};
    }

    void add(const Map& map, const Packing& packing, const UMat& array) {
        size_t length = 0;
        allParts(map, packing,
                 [&](const void* /*start*/, size_t bytes) { return length += bytes; });
        if (length + array.u->size > maxRecentBytes)
            return;
        Entry entry{{}, array};
        entry.source.reserve(length);
        allParts(map, packing, [&](const void* start, size_t bytes) {
            entry.source.append(static_cast<const char*>(start), bytes);
            return true;
        });
        const std::lock_guard lock(mutex_);
        entries_.push_front(std::move(entry));
        size_t count = 0, bytes = 0;
        entries_.remove_if([&](const Entry& kept) {
            bytes += kept.source.size() + kept.array.u->size;
            return ++count > maxRecentMaps || bytes > maxRecentBytes;
        });
    }

private:
    struct Entry {
        std::string source;
        UMat array;
    };
    std::shared_mutex mutex_;
    std::list<Entry> entries_;  ///< The newest first.
};

}  // namespace

UMat Uploads::get(const Map& map, const Packing& packing) {
    const std::lock_guard lock(mutex_);
    UMat& array =
        arrays_[{&runtime::requireDevice(), packing.laneDepth, packing.chunk, packing.step}];
    if (array.empty())
        array = upload(map, packing);
    return array;
}

UMat coefficientsOnDevice(const Map& map, const Packing& packing) {
    if (map.uploads)
        return map.uploads->get(map, packing);
    UMat array = RecentUploads::instance().find(map, packing);
    if (array.empty()) {
        array = upload(map, packing);
        RecentUploads::instance().add(map, packing, array);
    }
    return array;
}

}  // namespace cv::cvx::projection
