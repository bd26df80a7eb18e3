// Distances within the columns first, and then along each row. No pixel is more than 1 further from
// a zero than the one above it, so each row knows how far it need look. If that is near, it tries
// every offset in vectors. Otherwise it builds the lower envelope of Meijster, Roerdink and
// Hesselink.
#include "arrays/host_scratch.hpp"
#include "base/threads.hpp"
#include "image/rows.hpp"
#include "ops/components/paths.hpp"
#include "ops/distance/paths.hpp"

#include <list>

#define CVX_SIMD_SOURCE "ops/distance/cpu.cpp"
#include "base/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::nearest::HWY_NAMESPACE {
namespace {

using namespace cvx::vectors::HWY_NAMESPACE;

constexpr Tag<int32_t> ints;
constexpr Tag<float> floats;
constexpr hn::CappedTag<int16_t, 32> shorts;
constexpr int lanes = int(hn::MaxLanes(ints));

/// Further than any pixel.
constexpr int far = 1 << 28;
/// More than any distance, and less than that of a column without a zero.
constexpr int anyReach = far / 2;
constexpr int blockRows = 32;
/// Up to here, trying every offset is the quicker way.
constexpr int nearReach = 64;

/// A padded row, with room on both sides.
template <typename T>
class Line {
public:
    Line(int pitch, T fill) : values_(pitch + 2 * margin, fill) {}
    T* data() { return values_.data() + margin; }

private:
    static constexpr int margin = nearReach + 32;
    std::vector<T> values_;
};

/// The distance within each column from the nearest zero.
class Columns {
public:
    explicit Columns(const Mat& mask)
        : mask_(mask), pitch_(int(alignSize(mask.cols, 32))), blocks_(divUp(mask.rows, blockRows)),
          memory_(2 * sizeof(int) * pitch_ * (blocks_ + 1)) {
        runtime::inParallel(blocks_, double(mask.total()), [&](const Range& blocks) {
            for (int block = blocks.start; block < blocks.end; ++block)
                findOutermost(block);
        });
        std::fill_n(above(0), pitch_, -far);
        std::fill_n(below(blocks_), pitch_, far);
        for (int block = 1; block <= blocks_; ++block)
            for (int x = 0, back = blocks_ - block; x < pitch_; x += lanes) {
                hn::Store(
                    hn::Max(hn::Load(ints, above(block) + x), hn::Load(ints, above(block - 1) + x)),
                    ints, above(block) + x);
                hn::Store(
                    hn::Min(hn::Load(ints, below(back) + x), hn::Load(ints, below(back + 1) + x)),
                    ints, below(back) + x);
            }
    }

    int pitch() const { return pitch_; }
    int blocks() const { return blocks_; }
    int rowsOf(int block) const { return std::min(blockRows, mask_.rows - block * blockRows); }

    /// Writes the block's rows `pitch()` apart.
    void measure(int block, int* distances) const {
        const int top = block * blockRows, rows = rowsOf(block);
        const auto one = hn::Set(ints, 1);
        for (int x = 0; x < pitch_; x += lanes) {
            auto distance = hn::Sub(hn::Load(ints, above(block) + x), hn::Set(ints, top - 1));
            distance = hn::Neg(distance);
            for (int y = 0; y < rows; ++y) {
                distance = hn::IfThenZeroElse(zerosAt(x, top + y), hn::Add(distance, one));
                hn::StoreU(distance, ints, distances + size_t(y) * pitch_ + x);
            }
            distance = hn::Sub(hn::Load(ints, below(block + 1) + x), hn::Set(ints, top + rows));
            for (int y = rows - 1; y >= 0; --y) {
                int* const own = distances + size_t(y) * pitch_ + x;
                distance = hn::Min(hn::LoadU(ints, own), hn::Add(distance, one));
                hn::StoreU(distance, ints, own);
            }
        }
    }

private:
    /// The rows of the nearest zeros before, and from, the block's first row.
    int* above(int block) const { return memory_.as<int>() + size_t(2 * block) * pitch_; }
    int* below(int block) const { return above(block) + pitch_; }

    HWY_INLINE hn::Mask<Tag<int32_t>> zerosAt(int x, int y) const {
        const uchar* pixels = mask_.ptr(y) + x;
        uchar padded[lanes];
        if (HWY_UNLIKELY(x + lanes > mask_.cols)) {
            for (int lane = 0; lane < lanes; ++lane)
                padded[lane] = x + lane < mask_.cols ? pixels[lane] : 1;
            pixels = padded;
        }
        return hn::Eq(load(ints, pixels), hn::Zero(ints));
    }

    void findOutermost(int block) const {
        const int top = block * blockRows, end = top + rowsOf(block);
        for (int x = 0; x < pitch_; x += lanes) {
            auto first = hn::Set(ints, far), last = hn::Set(ints, -far);
            for (int y = top; y < end; ++y) {
                const auto isZero = zerosAt(x, y);
                last = hn::IfThenElse(isZero, hn::Set(ints, y), last);
                first = hn::IfThenElse(isZero, hn::Min(first, last), first);
            }
            hn::Store(first, ints, below(block) + x);
            hn::Store(last, ints, above(block + 1) + x);
        }
    }

    const Mat& mask_;
    int pitch_, blocks_;
    runtime::HostScratch memory_;
};

/// One thread's search along rows. `heights` are a row of Columns::measure.
template <int metric>
class RowSearch {
public:
    RowSearch(int cols, int pitch)
        : cols_(cols), pitch_(pitch), costs_(pitch, costOf(0, nearReach + 1)), least_(pitch, 0),
          sites_(pitch, 0), heights_(pitch, 0), distances_(pitch, 0), stack_(cols + 1) {}

    const float* distances() { return distances_.data(); }
    /// The columns of the nearest zeros, after searchFar(), for pixels that are not zeros.
    const int* sites() { return sites_.data(); }

    /// For distances of at most nearReach.
    void searchNear(const int* heights) {
        constexpr hn::Rebind<int16_t, Tag<int32_t>> narrow;
        int16_t *const costs = costs_.data(), *const least = least_.data();
        for (int x = 0; x < pitch_; x += lanes) {
            const auto height = hn::Min(hn::LoadU(ints, heights + x), hn::Set(ints, nearReach + 1));
            hn::StoreU(hn::DemoteTo(narrow, metric == DIST_L2 ? hn::Mul(height, height) : height),
                       narrow, costs + x);
        }
        constexpr int step = int(hn::MaxLanes(shorts));
        for (int x = 0; x < cols_; x += step) {
            // FirstN may narrow its count to a lane's type.
            const auto isInRow = hn::FirstN(shorts, std::min(cols_ - x, step));
            auto best = hn::IfThenElseZero(isInRow, hn::LoadU(shorts, costs + x));
            const auto offsetCost = [](int offset) HWY_ATTR {
                return hn::Set(shorts, int16_t(costOf(offset, 0)));
            };
            for (int offset = 1; !hn::AllFalse(shorts, hn::Gt(best, offsetCost(offset)));)
                for (const int end = offset + 4; offset < end; ++offset) {
                    const auto cost = hn::Min(hn::LoadU(shorts, costs + x - offset),
                                              hn::LoadU(shorts, costs + x + offset));
                    best = hn::Min(best, metric == DIST_C ? hn::Max(cost, offsetCost(offset))
                                                          : hn::Add(cost, offsetCost(offset)));
                }
            hn::StoreU(best, shorts, least + x);
        }
        for (int x = 0; x < cols_; x += lanes) {
            const auto cost = load(floats, least + x);
            hn::StoreU(metric == DIST_L2 ? hn::Sqrt(cost) : cost, floats, distances_.data() + x);
        }
    }

    /// For distances of at most `reach`. False if there is no zero.
    bool searchFar(const int* heights, int reach) {
        const Piece* const end = buildEnvelope(heights, reach);
        for (const Piece* piece = stack_.data(); piece < end; ++piece)
            for (int x = piece->start; x < piece[1].start; x += lanes) {
                hn::StoreU(hn::Set(ints, piece->site), ints, sites_.data() + x);
                hn::StoreU(hn::Set(ints, piece->height), ints, heights_.data() + x);
            }
        // The envelope is also empty for a row of nothing but zeros.
        if (end == stack_.data() && heights[0] != 0) {
            std::fill_n(distances_.data(), cols_, INFINITY);
            return false;
        }
        constexpr Tag<double> doubles;
        constexpr hn::Rebind<float, Tag<double>> narrow;
        for (int x = 0; x < cols_; x += int(hn::MaxLanes(doubles))) {
            const auto across = hn::Abs(hn::Sub(hn::Add(hn::Iota(doubles, 0), hn::Set(doubles, x)),
                                                load(doubles, sites_.data() + x)));
            const auto height = load(doubles, heights_.data() + x);
            const auto distance =
                metric == DIST_L1  ? hn::Add(across, height)
                : metric == DIST_C ? hn::Max(across, height)
                                   : hn::Sqrt(hn::MulAdd(across, across, hn::Mul(height, height)));
            const auto isZero = hn::Eq(load(doubles, heights + x), hn::Zero(doubles));
            hn::StoreU(hn::DemoteTo(narrow, hn::IfThenZeroElse(isZero, distance)), narrow,
                       distances_.data() + x);
        }
        return true;
    }

    /// A bound for the distances of the next row.
    int nextReach() {
        float* const distances = distances_.data();
        std::fill_n(distances + cols_, lanes, 0);
        auto largest = hn::Zero(floats);
        for (int x = 0; x < cols_; x += lanes)
            largest = hn::Max(largest, hn::LoadU(floats, distances + x));
        return int(std::min<float>(hn::GetLane(hn::MaxOfLanes(floats, largest)), anyReach)) + 2;
    }

private:
    /// From `start` on, the nearest zero is in column `site`.
    struct Piece {
        int start, site, height;
    };

    static constexpr int64 costOf(int64 across, int64 height) {
        across = across < 0 ? -across : across;
        return metric == DIST_L1  ? across + height
               : metric == DIST_C ? std::max(across, height)
                                  : across * across + height * height;
    }

    /// The last pixel for which `left` is no worse than column `site`.
    static HWY_INLINE int64 lastServedBy(const Piece& left, int site, int height) {
        const int middle = (left.site + site) / 2;
        if (metric == DIST_L1)
            return height - left.height >= site - left.site
                       ? far
                       : (height - left.height + site + left.site) / 2;
        if (metric == DIST_C)
            return left.height <= height ? std::max(left.site + height, middle)
                                         : std::min(site - left.height, middle);
        return int64(double(costOf(site, height) - costOf(left.site, left.height)) /
                     (2 * (site - left.site)));
    }

    /// Returns the end of the pieces, whose `start` is the row's.
    const Piece* buildEnvelope(const int* heights, int reach) {
        Piece *const first = stack_.data(), *end = first;
        for (int x = 0; x < cols_; x += lanes) {
            // A zero between two others is nearest only to itself.
            const auto own = hn::LoadU(ints, heights + x);
            const auto around =
                hn::Or(hn::LoadU(ints, heights + x - 1), hn::LoadU(ints, heights + x + 1));
            const auto counts = hn::AndNot(hn::Eq(hn::Or(own, around), hn::Zero(ints)),
                                           hn::Lt(own, hn::Set(ints, reach + 1)));
            uint64_t bits = 0;
            hn::StoreMaskBits(ints, counts, reinterpret_cast<uint8_t*>(&bits));
            for (; bits; bits &= bits - 1) {
                const int site = x + int(hwy::Num0BitsBelowLS1Bit_Nonzero64(bits));
                const int height = heights[site];
                while (end > first && costOf(end[-1].start - end[-1].site, end[-1].height) >
                                          costOf(end[-1].start - site, height))
                    --end;
                const int64 start = end > first ? lastServedBy(end[-1], site, height) + 1 : 0;
                if (start < cols_)
                    *end++ = {int(start), site, height};
            }
        }
        end->start = cols_;
        return end;
    }

    int cols_, pitch_;
    Line<int16_t> costs_, least_;
    Line<int> sites_, heights_;
    Line<float> distances_;
    std::vector<Piece> stack_;
};

/// Any may be empty. `labels` has those of the zeros already.
struct Outputs {
    Mat distances, positions, labels;
};

/// `sites` is null if there is no zero.
void writeZeros(const Mat& mask, int y, const int* sites, const int* heights, Outputs& outputs) {
    for (int x = 0; x < mask.cols; ++x) {
        Point zero(-1, -1);
        if (heights[x] == 0) {
            zero = {x, y};
        } else if (sites) {
            const int site = sites[x], height = heights[site];
            zero = {site, y >= height && mask.ptr(y - height)[site] == 0 ? y - height : y + height};
        }
        if (outputs.positions.data)
            outputs.positions.at<Point>(y, x) = zero;
        if (outputs.labels.data && heights[x] != 0)
            outputs.labels.at<int>(y, x) = sites ? outputs.labels.at<int>(zero) : 0;
    }
}

template <int metric>
void searchBlocks(const Mat& mask, const Columns& columns, const Range& blocks, Outputs& outputs) {
    const size_t pitch = columns.pitch();
    const runtime::HostScratch memory(sizeof(int) * (pitch * columns.rowsOf(0) + 2 * lanes));
    // The search also reads one element before and after a row, whose value does not matter.
    int* const heights = memory.as<int>() + lanes;
    heights[-1] = heights[pitch * columns.rowsOf(0)] = 0;
    RowSearch<metric> search(mask.cols, int(pitch));
    const bool wantsZeros = outputs.positions.data || outputs.labels.data;
    int reach = anyReach;
    for (int block = blocks.start; block < blocks.end; ++block) {
        columns.measure(block, heights);
        for (int i = 0; i < columns.rowsOf(block); ++i) {
            const int* const row = heights + i * pitch;
            const int y = block * blockRows + i;
            if (reach <= nearReach && !wantsZeros)
                search.searchNear(row);
            else if (const bool hasZero = search.searchFar(row, reach); wantsZeros)
                writeZeros(mask, y, hasZero ? search.sites() : nullptr, row, outputs);
            reach = search.nextReach();
            if (outputs.distances.data)
                image::RowWriter<float>(outputs.distances, {{}, mask.size()}, image::allChannels, 1,
                                        0)
                    .write(search.distances(), y);
        }
    }
}

void numberZeros(const Mat& mask, Mat labels) {
    for (int y = 0, number = 0; y < mask.rows; ++y)
        for (int x = 0; x < mask.cols; ++x)
            labels.at<int>(y, x) = number += mask.ptr(y)[x] == 0;
}

}  // namespace

void findInMask(const Mat& mask, const Request& request) {
    std::list<runtime::HostOutput> results;
    const auto arrayFor = [&](OutputArray output, int type) {
        if (output.needed())
            results.push_back({output, mask.size(), type, {mask}});
        return output.needed() ? results.back().array() : Mat();
    };
    Outputs outputs{arrayFor(request.distances, request.depth),
                    arrayFor(request.positions, CV_32SC2), arrayFor(request.labels, CV_32S)};
    if (outputs.labels.data && request.labelType == DIST_LABEL_PIXEL)
        numberZeros(mask, outputs.labels);
    else if (outputs.labels.data)
        components::label(mask, {components::zerosByFirstPixel, CV_32S, outputs.labels, {}, {}});

    const Columns columns(mask);
    const auto search = request.metric == DIST_L1   ? searchBlocks<DIST_L1>
                        : request.metric == DIST_L2 ? searchBlocks<DIST_L2>
                                                    : searchBlocks<DIST_C>;
    runtime::inParallel(columns.blocks(), 8 * double(mask.total()),
                        [&](const Range& blocks) { search(mask, columns, blocks, outputs); });
    for (const runtime::HostOutput& result : results)
        result.commit();
}

}  // namespace cv::cvx::nearest::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::nearest {

HWY_EXPORT(findInMask);

void find(const Mat& mask, const Request& request) {
    HWY_DYNAMIC_DISPATCH(findInMask)(mask, request);
}

}  // namespace cv::cvx::nearest
#endif
