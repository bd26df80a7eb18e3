#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace cv::cvx::runtime {

/// The bytes of a regular file; nothing if it cannot be read or is larger than `limit`.
inline std::optional<std::string> readFile(const std::filesystem::path& path, size_t limit) {
    std::error_code error;
    const auto size = std::filesystem::file_size(path, error);
    if (error || size > limit)
        return {};
    std::string bytes(size, '\0');
    if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::streamsize(size)))
        return {};
    return bytes;
}

}  // namespace cv::cvx::runtime
