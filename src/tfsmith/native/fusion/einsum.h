// Recognises the Einsum equations that are plain matrix products, as in Keras's EinsumDense.
#ifndef TFSMITH_KERNELS_EINSUM_H_
#define TFSMITH_KERNELS_EINSUM_H_

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <string>

namespace tfsmith {

// A sum over the last `contracted` axes of an input, and the first of the weights.
struct Contraction {
  static constexpr int kAnyRank = 255;

  int contracted;
  int min_rank, max_rank;  // Of the input.
  int weights_rank;
};

// Accepts "KC,CF->KF", where K (kept), C (contracted) and F (free) are runs of distinct letters,
// and K may start with "...".
inline std::optional<Contraction> ParseContraction(const std::string& equation) {
  const size_t comma = equation.find(','), arrow = equation.find("->");
  if (arrow == std::string::npos || comma > arrow) return std::nullopt;
  const std::string ellipsis = equation.rfind("...", 0) == 0 ? "..." : "";
  const std::string input = equation.substr(ellipsis.size(), comma - ellipsis.size());
  const std::string weights = equation.substr(comma + 1, arrow - comma - 1);

  const size_t kept = weights.empty() ? std::string::npos : input.find(weights[0]);
  if (kept == std::string::npos) return std::nullopt;
  const size_t contracted = input.size() - kept;
  if (weights.compare(0, contracted, input, kept) != 0) return std::nullopt;

  const std::string free = weights.substr(contracted), letters = input + free;
  if (equation.substr(arrow + 2) != ellipsis + input.substr(0, kept) + free ||
      !std::all_of(letters.begin(), letters.end(), [](unsigned char c) { return isalpha(c); }) ||
      std::set<char>(letters.begin(), letters.end()).size() != letters.size()) {
    return std::nullopt;
  }
  const int rank = input.size();
  return Contraction{static_cast<int>(contracted), rank,
                     ellipsis.empty() ? rank : Contraction::kAnyRank,
                     static_cast<int>(weights.size())};
}

}  // namespace tfsmith

#endif
