// Times NPP's FilterBorder on the 4K convolution workloads, with the replicated border, which is
// the only one that it has. Prints lines of "NPP,type,kernel size,microseconds": the median of a
// warm call and a wait.
//   nvcc -O2 -std=c++17 convolution_npp.cu -lnppif -lnppc -o convolution_npp
#include <npp.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr NppiSize frame{3840, 2160};

void check(int status) {
    if (status != 0)
        throw std::runtime_error("CUDA or NPP returned " + std::to_string(status));
}

template <typename T>
T* randomOnDevice(size_t count, float limit) {
    std::minstd_rand engine;
    std::uniform_real_distribution<float> uniform(0, limit);
    std::vector<T> host(count);
    std::generate(host.begin(), host.end(), [&] { return T(uniform(engine)); });
    T* device = nullptr;
    check(cudaMalloc(&device, count * sizeof(T)));
    check(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

NppStreamContext defaultStream() {
    cudaDeviceProp device{};
    check(cudaGetDeviceProperties(&device, 0));
    return {nullptr,
            0,
            device.multiProcessorCount,
            device.maxThreadsPerMultiProcessor,
            device.maxThreadsPerBlock,
            device.sharedMemPerBlock,
            device.major,
            device.minor};
}

template <typename Pixel, typename Filter>
void timeType(const char* name, int channels, Filter filter) {
    const NppStreamContext stream = defaultStream();
    const int width = frame.width * channels, step = width * sizeof(Pixel);
    const Pixel* src = randomOnDevice<Pixel>(size_t(width) * frame.height, 255);
    Pixel* dst = randomOnDevice<Pixel>(size_t(width) * frame.height, 255);
    for (const int side : {3, 5, 7, 11, 15, 21, 31, 63, 127}) {
        const float* weights = randomOnDevice<float>(side * side, 2.0F / (side * side));
        std::vector<double> times(side <= 31 ? 101 : 3);
        for (double& time : times) {
            const auto start = std::chrono::steady_clock::now();
            check(filter(src, step, frame, {0, 0}, dst, step, frame, weights, {side, side},
                         {side / 2, side / 2}, NPP_BORDER_REPLICATE, stream));
            check(cudaDeviceSynchronize());
            time =
                std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
                    .count();
        }
        std::sort(times.begin(), times.end());
        std::printf("NPP,%s,%d,%.1f\n", name, side, times[times.size() / 2]);
    }
}

}  // namespace

int main() try {
    timeType<Npp32f>("32FC1", 1, nppiFilterBorder_32f_C1R_Ctx);
    timeType<Npp8u>("8UC1", 1, nppiFilterBorder32f_8u_C1R_Ctx);
    timeType<Npp8u>("8UC3", 3, nppiFilterBorder32f_8u_C3R_Ctx);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
