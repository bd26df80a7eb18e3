// The covariance of samples that are spread over machines, with one MPI rank for each device.
//   mpiexec -n RANKS sample_mpi_covariance
// Each rank sums its own blocks. Rank 0 merges the sums, and compares them with a single process's.
#include <mpi.h>
#include <opencv2/cvx.hpp>

#include <algorithm>
#include <iostream>

namespace {

constexpr int blocks = 10, blockRows = 100000, variables = 4;

/// Stands for reading a file. The mean is large and drifts, which spoils a plain sum of squares.
cv::Mat readBlock(int index) {
    cv::Mat block(blockRows, variables, CV_64F);
    cv::RNG(index + 1).fill(block, cv::RNG::NORMAL, 1e6 + index, 1);
    return block;
}

/// The ranks of a machine take its GPUs in turn, or its other devices if it has no GPU.
void selectDeviceOfRank() {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    int place = 0;
    MPI_Comm_rank(machine, &place);
    MPI_Comm_free(&machine);

    const std::vector<cvx::ocl::DeviceInfo> devices = cvx::ocl::listDevices();
    const auto gpus = std::count_if(devices.begin(), devices.end(),
                                    [](const auto& device) { return device.type == "GPU"; });
    if (gpus > 0)
        cvx::ocl::selectDevice(":GPU:" + std::to_string(place % gpus));
    else if (!devices.empty())
        cvx::ocl::selectDevice(devices[place % devices.size()].selector);
}

void send(const cvx::CovarianceAccumulator& sums) {
    cv::FileStorage storage(".json", cv::FileStorage::WRITE_BASE64 | cv::FileStorage::MEMORY);
    storage << "sums" << sums;
    const std::string text = storage.releaseAndGetString();
    MPI_Send(text.data(), int(text.size()), MPI_CHAR, 0, 0, MPI_COMM_WORLD);
}

cvx::CovarianceAccumulator receive(int rank) {
    MPI_Status status;
    MPI_Probe(rank, 0, MPI_COMM_WORLD, &status);
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    std::string text(length, '\0');
    MPI_Recv(text.data(), length, MPI_CHAR, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const cv::FileStorage storage(text, cv::FileStorage::READ | cv::FileStorage::MEMORY);
    cvx::CovarianceAccumulator sums;
    storage["sums"] >> sums;
    return sums;
}

bool agreesWithOneProcess(const cvx::CovarianceAccumulator& sums) {
    cv::Mat all, merged, expected;
    for (int index = 0; index < blocks; ++index)
        all.push_back(readBlock(index));
    sums.result(merged);
    cvx::covariance(all, expected);
    return cv::norm(merged, expected, cv::NORM_INF | cv::NORM_RELATIVE) < 1e-12;
}

bool run() {
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    selectDeviceOfRank();
    cvx::setStrictMode(true);

    cvx::CovarianceAccumulator sums;
    for (int index = rank; index < blocks; index += ranks)
        sums.add(cvx::ocl::upload(readBlock(index)));
    std::cout << cv::format("rank %d on %s\n", rank, cvx::ocl::currentDevice().selector.c_str());
    if (rank != 0) {
        send(sums);
        return true;
    }
    // In the order of the ranks, not of arrival, so that every run gives the same bits.
    for (int other = 1; other < ranks; ++other)
        sums.merge(receive(other));
    const bool agrees = agreesWithOneProcess(sums);
    std::cout << ranks << " ranks, " << sums.count()
              << " samples: " << (agrees ? "agrees with" : "differs from") << " one process\n";
    return agrees;
}

}  // namespace

int main(int argc, char** argv) try {
    // OpenCV and the drivers have threads, but only this one calls MPI.
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    const bool succeeded = run();
    MPI_Finalize();
    return succeeded ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return MPI_Abort(MPI_COMM_WORLD, 1);
}
