// The method of kernels/components/label.cl, with words of 64 columns and runs that may cross them.
#include "arrays/arrays.hpp"
#include "arrays/host_scratch.hpp"
#include "base/threads.hpp"
#include "ops/components/paths.hpp"
#include "ops/components/summaries.hpp"

#include <opencv2/imgproc.hpp>

#include <numeric>
#include <optional>

#define CVX_SIMD_SOURCE "ops/components/cpu_label.cpp"
#include "base/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace cv::cvx::components::HWY_NAMESPACE {
namespace {

using namespace cvx::vectors::HWY_NAMESPACE;
using Word = uint64_t;

HWY_INLINE int countOf(Word bits) {
    return int(hwy::PopCount(bits));
}

HWY_INLINE int lowestPlace(Word bits) {
    return int(hwy::Num0BitsBelowLS1Bit_Nonzero64(bits));
}

/// The lanes whose bits, from the lowest on, are set.
template <typename D>
HWY_INLINE auto lanesOf(D d, Word bits) {
    return hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&bits));
}

struct ShapeSummary {
    int left = INT_MAX, top = INT_MAX, right = -1, bottom = -1;
    int64 area = 0, sumX = 0, sumY = 0;

    void merge(const ShapeSummary& other) {
        left = std::min(left, other.left);
        top = std::min(top, other.top);
        right = std::max(right, other.right);
        bottom = std::max(bottom, other.bottom);
        area += other.area;
        sumX += other.sumX;
        sumY += other.sumY;
    }

    /// The pixels of two rows from (x, y) on, of which there must be one.
    HWY_INLINE void add(Word upper, Word lower, int x, int y) {
        const int count = countOf(upper) + countOf(lower);
        int64 places = 0;
        for (const Word digit : {0xffffffff00000000, 0xffff0000ffff0000, 0xff00ff00ff00ff00,
                                 0xf0f0f0f0f0f0f0f0, 0xcccccccccccccccc, 0xaaaaaaaaaaaaaaaa})
            places = 2 * places + countOf(upper & digit) + countOf(lower & digit);
        merge({x + lowestPlace(upper | lower), y + (upper == 0),
               x + 63 - int(hwy::Num0BitsAboveMS1Bit_Nonzero64(upper | lower)), y + (lower != 0),
               count, int64(count) * x + places, int64(count) * y + countOf(lower)});
    }
};

class Forest {
public:
    Forest(const Mat& mask, Neighbourhood neighbourhood)
        : size_(mask.size()), bandRows_(neighbourhood.bandRows), across_(divUp(mask.cols, 64)),
          bands_(divUp(mask.rows, bandRows_)), isDiagonal_(neighbourhood.isDiagonal),
          bits_(sizeof(Word) * across_ * bands_ * bandRows_), firstRuns_(bands_ + 1) {
        eachStripe([&](const Range& bands) { pack(mask, neighbourhood.takesZeros, bands); });
        std::partial_sum(firstRuns_.begin(), firstRuns_.end(), firstRuns_.begin());
        parents_ = memory_.emplace(sizeof(int) * (firstRuns_.back() + 1)).as<int>();

        std::vector<uchar> isSeam(bands_);
        eachStripe([&](const Range& bands) {
            isSeam[bands.start] = 1;
            std::iota(parents_ + firstRuns_[bands.start], parents_ + firstRuns_[bands.end],
                      firstRuns_[bands.start]);
            for (int band = bands.start + 1; band < bands.end; ++band)
                eachContact(band, [&](int a, int b) HWY_ATTR { unite(a, b); });
            for (const int band : {bands.start, bands.end - 1})
                for (int run = firstRuns_[band]; run < firstRuns_[band + 1]; ++run)
                    findRoot(run);
        });
        std::vector<int> seams, stripes{0};
        for (int band = 1; band < bands_; ++band)
            if (isSeam[band]) {
                seams.push_back(band);
                stripes.push_back(firstRuns_[band]);
            }
        stripes.push_back(firstRuns_.back());
        joinStripes(seams);
        number(stripes);
    }

    int count() const { return count_; }

    template <typename Label>
    void paint(const Mat& labels) const {
        eachStripe([&](const Range& bands) { paintBands<Label>(labels, bands); });
    }

    void describe(Summaries<ShapeSummary>& summaries) const {
        eachStripe([&](const Range& bands) { describeBands(summaries, bands); });
    }

    void paintAllButOutside(const Mat& dst) const {
        // Finding these is slow for one thread, as other cores have the bands in their caches.
        std::vector<Vec2i> ends(bands_);
        runtime::inParallel(bands_, 4e3 * bands_, [&](const Range& bands) {
            for (int band = bands.start; band < bands.end; ++band)
                ends[band] = labelsAtEnds(band);
        });
        std::vector<uchar> isOutside(count_);
        for (const Vec2i& labels : ends)
            isOutside[labels[0]] = isOutside[labels[1]] = 1;
        for (const int y : {0, size_.height - 1})
            eachPart(y / bandRows_, [&](int word, Word bits, int label) {
                isOutside[label] |= (row(y)[word] & bits) != 0;
            });
        eachStripe([&](const Range& bands) { fillBands(dst, isOutside.data(), bands); });
    }

private:
    template <typename Run>
    void eachStripe(const Run& run) const {
        runtime::inParallel(bands_, 8.0 * size_.width * size_.height, run);
    }

    /// The runs beside each of `seams` point to their roots, of which there are far fewer than
    /// contacts. So threads list those, and one unites them.
    void joinStripes(const std::vector<int>& seams) const {
        std::vector<std::vector<std::pair<int, int>>> links(seams.size());
        const double runs = double(firstRuns_.back()) / bands_ * double(seams.size());
        runtime::inParallel(int(seams.size()), 200.0 * runs, [&](const Range& own) HWY_ATTR {
            for (int i = own.start; i < own.end; ++i)
                eachContact(seams[i], [&, &list = links[i]](int a, int b) HWY_ATTR {
                    const std::pair roots(parents_[a], parents_[b]);
                    if (list.empty() || list.back() != roots)
                        list.push_back(roots);
                });
        });
        for (const auto& list : links)
            for (const auto& [a, b] : list)
                unite(a, b);
    }

    /// Replaces each parent by the run's label. `starts` has the first run of each stripe, and the
    /// end.
    void number(const std::vector<int>& starts) {
        const int stripes = int(starts.size()) - 1;
        int* const parents = parents_;
        const auto eachRange = [&](const auto& use) {
            runtime::inParallel(stripes, 24.0 * starts.back(), [&](const Range& mine) HWY_ATTR {
                for (int stripe = mine.start; stripe < mine.end; ++stripe)
                    use(stripe, starts[stripe], starts[stripe + 1]);
            });
        };
        std::vector<int> firstLabels(starts.size(), 1);
        eachRange([&](int stripe, int first, int end) HWY_ATTR {
            int roots = 0;
            for (int run = first; run < end; ++run)
                roots += parents[run] == run;
            firstLabels[stripe + 1] = roots;
        });
        std::partial_sum(firstLabels.begin(), firstLabels.end(), firstLabels.begin());
        count_ = firstLabels.back();

        // A run whose parent is in an earlier stripe, and its descendants, first get its
        // complement.
        std::vector<std::vector<std::pair<int, int>>> waiting(stripes);
        eachRange([&](int stripe, int first, int end) HWY_ATTR {
            for (int run = first, next = firstLabels[stripe]; run < end; ++run) {
                const int parent = std::exchange(parents[run], next);
                next += parent == run;
                if (parent < first)
                    waiting[stripe].emplace_back(run, parent);
                parents[run] = parent < first ? ~run : parents[parent];
            }
        });
        const auto labelOf = [=](int run) {
            return parents[parents[run] < 0 ? ~parents[run] : run];
        };
        for (const auto& links : waiting)
            for (const auto& [run, parent] : links)
                parents[run] = labelOf(parent);
        eachRange([&](int stripe, int first, int end) HWY_ATTR {
            for (int run = waiting[stripe].empty() ? end : first; run < end; ++run)
                parents[run] = labelOf(run);
        });
    }

    Word* row(int y) const { return bits_.as<Word>() + size_t(y) * across_; }
    const Word* upper(int band) const { return row(band * bandRows_); }
    const Word* lower(int band) const { return row((band + 1) * bandRows_ - 1); }
    int rowsOf(int band) const { return std::min(bandRows_, size_.height - band * bandRows_); }
    Word columnsOf(int word) const { return ~Word(0) >> (64 - widthOf(word)); }
    int widthOf(int word) const { return std::min(size_.width - 64 * word, 64); }

    /// Each bit moves one column to the right. `carry` takes the last one to the next word.
    static HWY_INLINE Word shifted(Word bits, Word& carry) {
        return bits << 1 | std::exchange(carry, bits >> 63);
    }

    void pack(const Mat& mask, bool takesZeros, const Range& bands) {
        constexpr hn::CappedTag<uint8_t, 64> d;
        for (int band = bands.start; band < bands.end; ++band) {
            std::fill_n(row((band + 1) * bandRows_ - 1), across_, 0);
            for (int y = band * bandRows_, end = y + rowsOf(band); y < end; ++y)
                for (int word = 0; word < across_; ++word) {
                    const uchar* pixels = mask.ptr(y) + 64 * word;
                    uchar padded[64];
                    if (widthOf(word) < 64) {
                        std::memset(padded, 0, 64);
                        pixels = static_cast<uchar*>(std::memcpy(padded, pixels, widthOf(word)));
                    }
                    Word zeros = 0;
                    for (size_t x = 0; x < 64; x += hn::MaxLanes(d)) {
                        Word part = 0;
                        hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, pixels + x), hn::Zero(d)),
                                          reinterpret_cast<uint8_t*>(&part));
                        zeros |= part << x;
                    }
                    row(y)[word] = (takesZeros ? zeros : ~zeros) & columnsOf(word);
                }
            int runs = 0;
            Word carry = 0;
            for (int word = 0; word < across_; ++word) {
                const Word filled = upper(band)[word] | lower(band)[word];
                runs += countOf(filled & ~shifted(filled, carry));
            }
            firstRuns_[band + 1] = runs;
        }
    }

    HWY_INLINE int findRoot(int run) const {
        int root = parents_[parents_[run]];
        while (parents_[root] != root)
            root = parents_[root] = parents_[parents_[root]];
        return parents_[run] = root;
    }

    HWY_INLINE void unite(int first, int second) const {
        const int a = findRoot(first), b = findRoot(second);
        parents_[std::max(a, b)] = std::min(a, b);
    }

    /// Calls `visit` with the runs of `band` and of the one above it that touch.
    template <typename Visit>
    void eachContact(int band, const Visit& visit) const {
        const Word *top = upper(band), *bottom = lower(band);
        const Word *topAbove = upper(band - 1), *bottomAbove = lower(band - 1);
        const Word diagonal = isDiagonal_ ? ~Word(0) : 0;
        int last = firstRuns_[band] - 1, lastAbove = firstRuns_[band - 1] - 1;
        Word carries[4] = {};
        for (int word = 0; word < across_; ++word) {
            const Word own = top[word], above = bottomAbove[word];
            const Word filled = own | bottom[word], filledAbove = above | topAbove[word];
            const Word starts = filled & ~shifted(filled, carries[0]);
            const Word startsAbove = filledAbove & ~shifted(filledAbove, carries[1]);
            const Word corners =
                (own & shifted(above, carries[2])) | (above & shifted(own, carries[3]));
            const Word contacts = (own & above) | (corners & diagonal);
            const Word inner = ~(starts | startsAbove) >> 1;
            for (Word links = (((contacts & inner) + inner) | contacts) & ~inner; links;
                 links &= links - 1) {
                const Word upTo = links ^ (links - 1);
                visit(last + countOf(starts & upTo), lastAbove + countOf(startsAbove & upTo));
            }
            last += countOf(starts);
            lastAbove += countOf(startsAbove);
        }
    }

    /// Calls `visit(word, bits, label)` for each part of a run that lies in one word.
    template <typename Visit>
    HWY_INLINE void eachPart(int band, const Visit& visit) const {
        const int* next = parents_ + firstRuns_[band];
        Word carry = 0;
        for (int word = 0; word < across_; ++word) {
            Word rest = upper(band)[word] | lower(band)[word];
            next -= rest & shifted(rest, carry) & 1;
            while (rest) {
                const Word bits = rest & ~(rest + (rest & (0 - rest)));
                visit(word, bits, *next++);
                rest ^= bits;
            }
        }
    }

    template <typename Label>
    void paintBands(const Mat& labels, const Range& bands) const {
        constexpr hn::CappedTag<Label, 16> d;
        constexpr int lanes = int(hn::MaxLanes(d));
        // Each label is spread to the right of its run's start, and masked for each row.
        std::vector<Label> spread(64 * size_t(across_) + lanes);
        Label* const line = spread.data();
        for (int band = bands.start; band < bands.end; ++band) {
            eachPart(band, [&](int word, Word bits, int label) HWY_ATTR {
                Label *to = line + 64 * word + lowestPlace(bits), *end = to + countOf(bits);
                do
                    hn::StoreU(hn::Set(d, Label(label)), d, to);
                while ((to += lanes) < end);
            });
            for (int y = band * bandRows_, end = y + rowsOf(band); y < end; ++y) {
                auto* const to = reinterpret_cast<Label*>(labels.data + y * labels.step[0]);
                const Word* const bits = row(y);
                const unsigned cols = size_.width;
                unsigned x = 0;
                for (; x + lanes <= cols; x += lanes)
                    hn::StoreU(hn::IfThenElseZero(lanesOf(d, bits[x / 64] >> x % 64),
                                                  hn::LoadU(d, line + x)),
                               d, to + x);
                for (; x < cols; ++x)
                    to[x] = bits[x / 64] >> x % 64 & 1 ? line[x] : 0;
            }
        }
    }

    void describeBands(Summaries<ShapeSummary>& summaries, const Range& bands) const {
        Summaries<ShapeSummary>::Cache cache(summaries);
        ShapeSummary background;
        for (int band = bands.start; band < bands.end; ++band) {
            const Word *top = upper(band), *bottom = lower(band);
            const Word second = rowsOf(band) == 2 ? ~Word(0) : 0;
            const int y = band * bandRows_;
            // Neighbours of one label, which are most of them in noise, are added together.
            int lastWord = 0, lastLabel = 0;
            Word gathered = 0;
            const auto add = [&](int word, Word bits, int label) HWY_ATTR {
                if (gathered && (word != lastWord || label != lastLabel)) {
                    cache[lastLabel].add(top[lastWord] & gathered,
                                         bottom[lastWord] & gathered & second, 64 * lastWord, y);
                    gathered = 0;
                }
                gathered |= bits;
                lastWord = word;
                lastLabel = label;
            };
            eachPart(band, add);
            add(across_, 0, 0);
            for (int word = 0; word < across_; ++word) {
                const Word zeros = ~top[word] & columnsOf(word);
                const Word zerosBelow = ~bottom[word] & columnsOf(word) & second;
                if (zeros | zerosBelow)
                    background.add(zeros, zerosBelow, 64 * word, y);
            }
        }
        cache[0].merge(background);
        cache.finish();
    }

    /// Those in the first and the last column, or 0.
    Vec2i labelsAtEnds(int band) const {
        const int end = across_ - 1;
        const bool atLeft = (upper(band)[0] | lower(band)[0]) & 1;
        const bool atRight = (upper(band)[end] | lower(band)[end]) >> (widthOf(end) - 1);
        return {atLeft ? parents_[firstRuns_[band]] : 0,
                atRight ? parents_[firstRuns_[band + 1] - 1] : 0};
    }

    void fillBands(const Mat& dst, const uchar* isOutside, const Range& bands) const {
        constexpr hn::CappedTag<uint8_t, 64> d;
        constexpr unsigned lanes = hn::MaxLanes(d);
        std::vector<Word> outside;
        for (int band = bands.start; band < bands.end; ++band) {
            outside.assign(across_, 0);
            eachPart(band, [&](int word, Word bits, int label) {
                outside[word] |= isOutside[label] ? bits : 0;
            });
            for (int y = band * bandRows_, end = y + rowsOf(band); y < end; ++y) {
                uchar* const to = dst.data + y * dst.step[0];
                const auto filledFrom = [bits = row(y), open = outside.data()](unsigned x) {
                    return ~(bits[x / 64] & open[x / 64]) >> x % 64;
                };
                const unsigned cols = size_.width;
                unsigned x = 0;
                for (; x + lanes <= cols; x += lanes)
                    hn::StoreU(hn::VecFromMask(d, lanesOf(d, filledFrom(x))), d, to + x);
                for (; x < cols; ++x)
                    to[x] = filledFrom(x) & 1 ? 255 : 0;
            }
        }
    }

    Size size_;
    int bandRows_, across_, bands_;
    bool isDiagonal_;
    runtime::HostScratch bits_;
    std::vector<int> firstRuns_;  ///< Of each band, and then the number of runs.
    std::optional<runtime::HostScratch> memory_;
    int* parents_;  ///< Of each run. The constructor ends by replacing them with the labels.
    int count_ = 1;
};

}  // namespace

int labelMask(const Mat& mask, const Labelling& request) {
    const Forest forest(mask, request.neighbourhood);
    const int count = forest.count();
    request.checkCount(count);
    if (request.labels.needed()) {
        const runtime::HostOutput labels(request.labels, mask.size(), request.type, {mask});
        if (request.type == CV_16U)
            forest.paint<uint16_t>(labels.array());
        else
            forest.paint<int32_t>(labels.array());
        labels.commit();
    }
    if (!request.stats.needed() && !request.centroids.needed())
        return count;

    Summaries<ShapeSummary> summaries(count);
    forest.describe(summaries);
    Mat_<int> stats(count, CC_STAT_MAX);
    Mat_<double> centroids(count, 2);
    for (int label = 0; label < count; ++label) {
        const auto [left, top, right, bottom, area, sumX, sumY] = summaries[label];
        // A background without pixels is described as stock OpenCV does.
        const int row[] = {area ? left : -1, top, area ? right - left + 1 : 0,
                           area ? bottom - top + 1 : 0, int(area)};
        std::copy_n(row, CC_STAT_MAX, stats[label]);
        centroids(label, 0) = area ? double(sumX) / double(area) : NAN;
        centroids(label, 1) = area ? double(sumY) / double(area) : NAN;
    }
    runtime::deliver(stats, request.stats);
    runtime::deliver(centroids, request.centroids);
    return count;
}

void fillMask(const Mat& mask, Neighbourhood background, OutputArray dst) {
    const runtime::HostOutput output(dst, mask.size(), CV_8U, {mask});
    Forest(mask, background).paintAllButOutside(output.array());
    output.commit();
}

}  // namespace cv::cvx::components::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cv::cvx::components {

HWY_EXPORT(labelMask);
HWY_EXPORT(fillMask);

int label(const Mat& mask, const Labelling& request) {
    return HWY_DYNAMIC_DISPATCH(labelMask)(mask, request);
}

void fill(const Mat& mask, Neighbourhood background, OutputArray dst) {
    HWY_DYNAMIC_DISPATCH(fillMask)(mask, background, dst);
}

}  // namespace cv::cvx::components
#endif
