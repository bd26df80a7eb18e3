// Presents samples of any layout to the CPU path as blocks of rows.
#pragma once

#include "covariance/layout.hpp"

#include <vector>

namespace cv::cvx::cov {

/// One set of a request on the host.
class SampleSet {
public:
    SampleSet(const Request& request, const Inputs<Mat>& inputs, const Layout& layout, int set);

    const Shape& shape() const { return layout_.shape; }
    int count() const { return count_; }
    const View& view(bool second) const { return second ? layout_.y : layout_.x; }
    const uchar* sample(bool second, int index) const;

    /// How many samples from `index` on are evenly spaced.
    int restOfRow(int index) const {
        return shape().wrapped ? perRow_ - index % perRow_ : count_ - index;
    }

    /// How many of the `limit` evenly spaced samples from `index` on have the mask `included`.
    int maskRun(int index, int limit, bool included) const;

    double frequency(int index) const {
        return weight(inputs_.frequencies, layout_.frequencies, index);
    }
    double reliability(int index) const {
        return weight(inputs_.reliabilities, layout_.reliabilities, index);
    }

private:
    int64_t offset(const View& view, int index) const;
    double weight(const Mat& weights, const View& view, int index) const;

    const Inputs<Mat>& inputs_;
    const Layout& layout_;
    int set_, count_, perRow_;
    Point origin_;
};

WeightTotals summariseWeights(const SampleSet& set);

/// Some neighbouring variables of one operand.
struct Strip {
    bool second;
    int first, width;
};

/// Walks over the samples that have weight, a block at a time.
class BlockReader {
public:
    /// With `packed`, the rows of a block have no gaps between them.
    BlockReader(const SampleSet& set, Range samples, int blockSamples, bool packed = false);

    /// Moves to the next block. False at the end.
    bool next();

    /// Makes the block a scattered choice from all the samples.
    void scatter();

    int size() const { return size_; }

    /// The root of each sample's weight, or null if there are no weights.
    const double* roots() const { return set_.shape().weighted() ? roots_.data() : nullptr; }

    struct Rows {
        const uchar* data;
        size_t step;
    };
    /// The block's values of a strip: in place if possible, else a copy that lasts until the next
    /// call.
    Rows rows(const Strip& strip);

private:
    void take(int first, int count);

    const SampleSet& set_;
    Range rest_;
    int capacity_, size_ = 0;
    bool packed_;
    std::vector<Range> runs_;
    std::vector<double> roots_;
    std::vector<uchar> copy_;
};

}  // namespace cv::cvx::cov
