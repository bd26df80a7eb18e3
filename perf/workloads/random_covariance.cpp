// The sweep's kinds of covariance.
#include "workloads/random_case.hpp"

#include <opencv2/cvx.hpp>
#include <opencv2/imgproc.hpp>

namespace workloads {
namespace {

using cv::InputArray;
using cv::OutputArray;

using cv::noArray;

constexpr double maxValues = 1.3e9;

int variablesOf(const Draw& d) {
    return d.channels > 1 ? d.channels : d.cols;
}

/// Counts the upper triangle of the products, and all of `results` matrices.
void describe(Workload& w, const Draw& d, int variables, int results = 1) {
    w.description += " to " + depthName(d.resultDepth);
    w.flops = d.values() * (variables + 1);
    w.bytes += double(results) * variables * variables * CV_ELEM_SIZE(d.resultDepth);
}

/// Stock OpenCV refuses the other depths.
void offerStock(Workload& w, const Draw& d, Workload::Call call) {
    if (d.depth != CV_8S && d.depth != CV_32S && d.depth <= d.resultDepth)
        w.stock = std::move(call);
}

void stockCovariance(const cv::Mat& samples, OutputArray out, int depth) {
    cv::Mat mean;
    cv::calcCovarMatrix(asRows(samples), out, mean,
                        cv::COVAR_NORMAL | cv::COVAR_ROWS | cv::COVAR_SCALE, depth);
}

/// The size of an array with an entry for each sample.
cv::Size perSample(const Draw& d) {
    return {d.channels > 1 ? d.cols : 1, d.rows};
}

template <int flags>
void dropIn(Workload& w, Draw d) {
    const bool inColumns = flags & cv::COVAR_COLS;
    describe(w, d, inColumns || !(flags & cv::COVAR_NORMAL) ? d.rows : variablesOf(d));
    const auto mean = std::make_shared<cv::Mat>();
    if (flags & cv::COVAR_USE_AVG)
        *mean = randomMatrix(1, variablesOf(d), d.resultDepth);
    w.cvx = [=](InputArray in, OutputArray out) {
        cvx::calcCovarMatrix(in, out, flags & cv::COVAR_USE_AVG ? *mean : noArray(), flags,
                             d.resultDepth);
    };
    offerStock(w, d, [=](InputArray in, OutputArray out) {
        cv::Mat stockMean = *mean;
        cv::calcCovarMatrix(asRows(in.getMat()), out, stockMean, flags, d.resultDepth);
    });
}

/// Each row of the input is a sample in an array of its own.
void vectorOfSamples(Workload& w, Draw d) {
    describe(w, d, d.rows);
    const auto rowsOf = [](const auto& matrix) {
        std::vector<std::decay_t<decltype(matrix)>> rows;
        rows.reserve(matrix.rows);
        for (int row = 0; row < matrix.rows; ++row)
            rows.push_back(matrix.row(row));
        return rows;
    };
    w.cvx = [=](InputArray in, OutputArray out) {
        if (in.isUMat())
            cvx::calcCovarMatrix(rowsOf(in.getUMat()), out, noArray(), 0, d.resultDepth);
        else
            cvx::calcCovarMatrix(rowsOf(in.getMat()), out, noArray(), 0, d.resultDepth);
    };
    offerStock(w, d, [=](InputArray in, OutputArray out) {
        cv::Mat mean;
        cv::calcCovarMatrix(rowsOf(in.getMat()), out, mean, 0, d.resultDepth);
    });
}

void masked(Workload& w, Draw d) {
    describe(w, d, variablesOf(d));
    const Operand mask([=] {
        if (d.channels == 1)
            return cv::Mat(randomMatrix(d.rows, 1, CV_8U) > 63);
        cv::Mat disc = cv::Mat::zeros(perSample(d), CV_8U);
        cv::circle(disc, {d.cols / 2, d.rows / 2}, d.rows / 2, 255, cv::FILLED);
        return disc;
    });
    w.bytes += d.values() / variablesOf(d);
    w.cvx = [=](InputArray in, OutputArray out) {
        cvx::covariance(in, out, noArray(), mask.like(in), noArray(), 1, d.resultDepth);
    };
    offerStock(w, d, [=](InputArray in, OutputArray out) {
        const cv::Mat samples = asRows(in.getMat()), keep = mask.like(in).getMat();
        cv::Mat kept(cv::countNonZero(keep), samples.cols, samples.type());
        for (int from = 0, to = 0; from < samples.rows; ++from)
            if (keep.data[from])
                std::copy_n(samples.ptr(from), kept.step[0], kept.ptr(to++));
        stockCovariance(kept, out, d.resultDepth);
    });
}

/// Stock OpenCV has no weights.
void weighted(Workload& w, Draw d) {
    describe(w, d, variablesOf(d));
    const Operand weights(
        [=] { return cv::Mat(randomMatrix(d.rows, perSample(d).width, CV_32F) + 1); });
    const bool areReliabilities = d.rng.uniform(0, 2) == 1;
    w.bytes += 4 * d.values() / variablesOf(d);
    w.cvx = [=](InputArray in, OutputArray out) {
        const cv::_InputArray given = weights.like(in), none;
        cvx::covariance(in, out, noArray(), noArray(), areReliabilities ? none : given, 1,
                        d.resultDepth, cvx::SAMPLES_IN_ROWS, areReliabilities ? given : none);
    };
}

void cross(Workload& w, Draw d) {
    const int others = logUniform(d.rng, 1, std::min(variablesOf(d), 15));
    const Operand y([=] {
        return d.channels > 1 ? randomMatrix(d.rows, d.cols, CV_MAKETYPE(d.depth, others))
                              : randomMatrix(d.rows, others, d.depth);
    });
    w.description += cv::format(" with %d to ", others) + depthName(d.resultDepth);
    w.flops = 2 * d.values() * others;
    w.bytes *= 1 + double(others) / variablesOf(d);
    w.cvx = [=](InputArray in, OutputArray out) {
        cvx::crossCovariance(in, y.like(in), out, noArray(), noArray(), noArray(), noArray(), 1,
                             d.resultDepth);
    };
    offerStock(w, d, [=](InputArray in, OutputArray out) {
        const cv::Mat x = asRows(in.getMat());
        const auto centred = [&](const cv::Mat& samples) {
            cv::Mat values, mean;
            samples.reshape(1, x.rows).convertTo(values, d.resultDepth);
            cv::reduce(values, mean, 0, cv::REDUCE_AVG);
            return cv::Mat(values - cv::repeat(mean, x.rows, 1));
        };
        cv::Mat product;
        cv::gemm(centred(x), centred(y.like(in).getMat()), 1.0 / x.rows, noArray(), 0, product,
                 cv::GEMM_1_T);
        product.copyTo(out);
    });
}

void correlation(Workload& w, Draw d) {
    describe(w, d, variablesOf(d));
    w.cvx = [=](InputArray in, OutputArray out) {
        cvx::correlation(in, out, noArray(), noArray(), d.resultDepth);
    };
    offerStock(w, d, [=](InputArray in, OutputArray out) {
        cv::Mat covar, deviations;
        stockCovariance(in.getMat(), covar, d.resultDepth);
        cv::sqrt(covar.diag(), deviations);
        cv::Mat(covar / (deviations * deviations.t())).copyTo(out);
    });
}

/// Runs stock OpenCV on each rectangle.
void offerStockLoop(Workload& w, const Draw& d, const std::vector<cv::Rect>& rects) {
    offerStock(w, d, [=](InputArray in, OutputArray out) {
        const int variables = variablesOf(d);
        const cv::Mat samples = in.getMat();
        const cv::Mat covars(int(rects.size()) * variables, variables, d.resultDepth);
        for (int i = 0; i < int(rects.size()); ++i)
            stockCovariance(samples(rects[i]), covars.rowRange(i * variables, (i + 1) * variables),
                            d.resultDepth);
        covars.copyTo(out);
    });
}

void sets(Workload& w, Draw d) {
    const int size = logUniform(d.rng, std::min(d.cols, d.rows / 2), std::min(d.rows / 2, 1 << 16));
    const int count = d.rows / size;
    w.description += cv::format(" in %d sets", count);
    describe(w, d, d.cols, count);
    w.cvx = [=](InputArray in, OutputArray out) {
        const auto run = [&](const auto& samples) {
            cvx::covarianceOfSets(samples.rowRange(0, count * size), count, out, noArray(), 1,
                                  d.resultDepth);
        };
        in.isUMat() ? run(in.getUMat()) : run(in.getMat());
    };
    std::vector<cv::Rect> rects(count);
    for (int i = 0; i < count; ++i)
        rects[i] = {0, i * size, d.cols, size};
    offerStockLoop(w, d, rects);
}

/// Rectangles of mixed sizes, whose areas add up to about the image's.
void rects(Workload& w, Draw d) {
    const int side = logUniform(d.rng, 4, std::min({d.rows / 2, d.cols / 2, 1024}));
    std::vector<cv::Rect> list(std::min(d.rows / side * (d.cols / side), 100000));
    double area = 0;
    for (cv::Rect& rect : list) {
        const cv::Size size(d.rng.uniform(side / 2, side * 3 / 2 + 1),
                            d.rng.uniform(side / 2, side * 3 / 2 + 1));
        rect = {{d.rng.uniform(0, d.cols - size.width), d.rng.uniform(0, d.rows - size.height)},
                size};
        area += size.area();
    }
    w.description += cv::format(" in %zu rectangles", list.size());
    const double share = area / d.rows / d.cols;
    w.bytes *= share;
    describe(w, d, d.channels, int(list.size()));
    w.flops *= share;
    w.cvx = [=](InputArray in, OutputArray out) {
        cvx::covarianceOfRects(in, list, out, noArray(), 1, d.resultDepth);
    };
    offerStockLoop(w, d, list);
}

/// Two chunks, each in an accumulator of its own, and their merger. Stock OpenCV has no such thing.
void accumulator(Workload& w, Draw d) {
    describe(w, d, variablesOf(d));
    w.cvx = [=](InputArray in, OutputArray out) {
        cvx::CovarianceAccumulator first, second;
        const auto add = [&](const auto& samples) {
            first.add(samples.rowRange(0, d.rows / 2));
            second.add(samples.rowRange(d.rows / 2, d.rows));
        };
        in.isUMat() ? add(in.getUMat()) : add(in.getMat());
        first.merge(second);
        first.result(out, noArray(), 1, d.resultDepth);
    };
}

const KindRegistration registration([] {
    constexpr int byRows = cv::COVAR_NORMAL | cv::COVAR_ROWS;
    constexpr int byColumns = cv::COVAR_NORMAL | cv::COVAR_COLS;
    return std::vector<Kind>{
        {"covariance/rows", Input::Rows, maxValues, dropIn<byRows>},
        {"covariance/pixels", Input::Pixels, maxValues, dropIn<byRows>},
        {"covariance/columns", Input::Columns, maxValues, dropIn<byColumns>},
        {"covariance/given mean", Input::RowsOrPixels, maxValues,
         dropIn<byRows | cv::COVAR_USE_AVG>},
        {"covariance/scrambled", Input::Columns, maxValues, dropIn<cv::COVAR_ROWS>},
        {"covariance/vector", Input::Columns, maxValues, vectorOfSamples},
        {"covariance/masked", Input::RowsOrPixels, maxValues, masked},
        {"covariance/weighted", Input::RowsOrPixels, maxValues, weighted},
        {"covariance/cross", Input::RowsOrPixels, maxValues, cross},
        {"covariance/correlation", Input::RowsOrPixels, maxValues, correlation},
        {"covariance/sets", Input::Rows, maxValues, sets},
        {"covariance/rects", Input::Pixels, maxValues, rects},
        {"covariance/accumulator", Input::RowsOrPixels, maxValues, accumulator}};
});

}  // namespace
}  // namespace workloads
