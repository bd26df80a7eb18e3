#include "covariance/cpu_reader.hpp"

#include "covariance/cpu_simd.hpp"

#include <cstring>

namespace cv::cvx::cov {
namespace {

template <typename T>
double read(const uchar* value) {
    return *reinterpret_cast<const T*>(value);
}

}  // namespace

SampleSet::SampleSet(const Request& request, const Inputs<Mat>& inputs, const Layout& layout,
                     int set)
    : inputs_(inputs), layout_(layout), set_(set), count_(layout.shape.count),
      perRow_(layout.shape.perRow) {
    if (request.rects) {
        const Rect& rect = (*request.rects)[set];
        count_ = rect.area();
        perRow_ = rect.width;
        origin_ = rect.tl();
    }
}

int64_t SampleSet::offset(const View& view, int index) const {
    if (!shape().wrapped)
        return index * view.sampleStep;
    return (origin_.y + index / perRow_) * view.rowStep +
           (origin_.x + index % perRow_) * view.sampleStep;
}

const uchar* SampleSet::sample(bool second, int index) const {
    return (second ? inputs_.y : inputs_.x).data + set_ * view(second).setStep +
           offset(view(second), index);
}

int SampleSet::maskRun(int index, int limit, bool included) const {
    if (!shape().masked)
        return included ? limit : 0;
    const uchar* mask = inputs_.mask.data + offset(layout_.mask, index);
    const int64_t step = layout_.mask.sampleStep;
    if (included && step == 1) {
        const auto* zero = static_cast<const uchar*>(std::memchr(mask, 0, limit));
        return zero ? int(zero - mask) : limit;
    }
    int length = 0;
    while (length < limit && (mask[length * step] != 0) == included)
        ++length;
    return length;
}

double SampleSet::weight(const Mat& weights, const View& view, int index) const {
    static constexpr double (*readers[])(const uchar*) = {
        read<uchar>, read<schar>, read<ushort>, read<short>, read<int>, read<float>, read<double>};
    return weights.data ? readers[weights.depth()](weights.data + offset(view, index)) : 1;
}

WeightTotals summariseWeights(const SampleSet& set) {
    constexpr int stripeSamples = 1 << 16;
    std::vector<WeightTotals> stripes(divUp(size_t(set.count()), stripeSamples));
    parallel_for_({0, int(stripes.size())}, [&](const Range& mine) {
        for (int stripe = mine.start; stripe < mine.end; ++stripe) {
            int index = stripe * stripeSamples;
            const int end = index + std::min(stripeSamples, set.count() - index);
            while (index < end) {
                // Short inner sums keep rounding from growing with the number of samples.
                const int limit = std::min({end - index, set.restOfRow(index), 256});
                const int length = set.maskRun(index, limit, true);
                WeightTotals part = WeightTotals::ofCount(set.shape().weighted() ? 0 : length);
                for (int i = index; set.shape().weighted() && i < index + length; ++i)
                    part = part + WeightTotals::ofSample(set.frequency(i), set.reliability(i));
                stripes[stripe] = stripes[stripe] + part;
                index += length ? length : set.maskRun(index, limit, false);
            }
        }
    });
    return std::accumulate(stripes.begin(), stripes.end(), WeightTotals());
}

BlockReader::BlockReader(const SampleSet& set, Range samples, int blockSamples, bool packed)
    : set_(set), rest_(samples), capacity_(blockSamples), packed_(packed) {}

void BlockReader::take(int first, int count) {
    if (!set_.shape().weighted()) {
        runs_.emplace_back(first, first + count);
        size_ += count;
        return;
    }
    for (int index = first; index < first + count; ++index) {
        const double weight = set_.frequency(index) * set_.reliability(index);
        if (weight == 0)
            continue;
        if (index == first || runs_.empty() || runs_.back().end != index)
            runs_.emplace_back(index, index);
        ++runs_.back().end;
        roots_.push_back(std::sqrt(weight));
        ++size_;
    }
}

bool BlockReader::next() {
    runs_.clear();
    roots_.clear();
    size_ = 0;
    // A block that is half full is not worth the copy that filling it would take.
    while (!rest_.empty() && size_ <= capacity_ / 2) {
        const int limit = std::min({rest_.size(), set_.restOfRow(rest_.start), capacity_ - size_});
        const int length = set_.maskRun(rest_.start, limit, true);
        if (length)
            take(rest_.start, length);
        rest_.start += length ? length : set_.maskRun(rest_.start, limit, false);
    }
    return size_ > 0;
}

void BlockReader::scatter() {
    const int strata = std::min(capacity_, rest_.size());
    RNG places;
    for (int i = 0; i < strata; ++i) {
        const int index =
            int(int64_t(rest_.size()) * i / strata) + int(places(rest_.size() / strata));
        if (set_.maskRun(index, 1, true))
            take(index, 1);
    }
}

BlockReader::Rows BlockReader::rows(const Strip& strip) {
    const View& view = set_.view(strip.second);
    const size_t element = CV_ELEM_SIZE1(set_.shape().depth), rowBytes = strip.width * element;
    const bool byColumns = set_.shape().byColumns, hasGaps = size_t(view.sampleStep) != rowBytes;
    const auto startOf = [&](const Range& run) {
        return set_.sample(strip.second, run.start) + strip.first * view.variableStep;
    };
    if (runs_.size() == 1 && !byColumns && !(packed_ && hasGaps))
        return {startOf(runs_[0]), size_t(view.sampleStep)};

    copy_.resize(std::max(copy_.size(), size_ * rowBytes + transposeSlack));
    uchar* out = copy_.data();
    for (const Range& run : runs_) {
        const uchar* start = startOf(run);
        if (byColumns) {
            transposeRuns(start, view.variableStep, strip.width, run.size(), element, out);
        } else if (hasGaps) {
            for (int i = 0; i < run.size(); ++i)
                std::memcpy(out + i * rowBytes, start + i * view.sampleStep, rowBytes);
        } else {
            std::memcpy(out, start, run.size() * rowBytes);
        }
        out += run.size() * rowBytes;
    }
    return {copy_.data(), rowBytes};
}

}  // namespace cv::cvx::cov
