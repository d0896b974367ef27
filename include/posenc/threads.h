#pragma once

#include <cstdint>

namespace posenc {

// Who does a call's work. The result has the same bits with every choice.
class Threads {
 public:
  enum class Kind : int32_t { automatic, openmp, part };

  // OpenMP once the work is large enough to gain; serial inside a parallel region and in a forked child.
  constexpr Threads() = default;

  static constexpr Threads serial() { return part(0, 1); }
  // Asks OpenMP for `count` threads whatever the size of the work.
  static constexpr Threads openmp(int count) { return {Kind::openmp, 0, count}; }
  // Does one of `count` shares on the calling thread. Make the same call once for each index.
  static constexpr Threads part(int index, int count) { return {Kind::part, index, count}; }

  constexpr Kind kind() const { return kind_; }
  constexpr int index() const { return index_; }
  constexpr int count() const { return count_; }

 private:
  constexpr Threads(Kind kind, int index, int count) : kind_(kind), index_(index), count_(count) {}

  Kind kind_ = Kind::automatic;
  int index_ = 0;
  int count_ = 1;
};

}  // namespace posenc
