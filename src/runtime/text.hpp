#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace cv::cvx::runtime {

inline std::string trimmed(std::string_view text) {
    constexpr const char* blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos)
        return {};
    return std::string(text.substr(first, text.find_last_not_of(blanks) - first + 1));
}

/// ASCII only, so that the locale cannot change what a selector means.
inline std::string lowered(std::string text) {
    std::transform(text.begin(), text.end(), text.begin(),
                   [](char c) { return c >= 'A' && c <= 'Z' ? char(c - 'A' + 'a') : c; });
    return text;
}

}  // namespace cv::cvx::runtime
